#include "daemon/core/events.hpp"

#include "daemon/core/transition.hpp"

namespace oneq {

const Job& Effects::job(const State& state, JobId id) const {
  const Job* live = state.find_job(id);
  return live != nullptr ? *live : finished_jobs.at(id);
}

const Run& Effects::run(const State& state, const RunKey& key) const {
  const Run* live = find_in(state.runs, key);
  return live != nullptr ? *live : ended_runs.at(key);
}

void apply(State& state, Event event, Time now, Effects& effects) {
  ++state.changes;
  Transition transition(state, now, effects);
  std::visit([&](auto& happening) { transition.on(happening); }, event);
  transition.settle();
}

void restore(State& state, Snapshot snapshot, Time now) {
  state.site = std::move(snapshot.site);
  state.next_job = snapshot.next_job;
  for (Node& node : snapshot.nodes) {
    state.node_names.add(node.name, node.id);
    state.machines[node.id].node = std::move(node);
  }
  state.fair_share.restore(snapshot.past_use);
  const auto take = [&](Job job) {
    job.demand = state.demands.share(std::move(job.demand));
    LiveJob& live = state.jobs.try_emplace(state.jobs.end(), job.id)->second;
    live.arrival = job.ranks_from.value_or(job.submitted);
    live.job = std::move(job);
    state.job_index.add(live.job);
  };
  if (snapshot.for_each_job) snapshot.for_each_job(take);
  for (Run& run : snapshot.runs) state.occupy(state.runs[run.key] = std::move(run), now);
  Effects already_stored;
  Transition transition(state, now, already_stored);
  transition.is_restoring = true;
  for (auto& [id, live] : state.jobs) transition.link(live, {});
  transition.settle();
}

Sequel sequel_of_loss(const Job& job) {
  return job.outline.rerunnable.value_or(false) && !job.outline.interactive ? Sequel::requeue : Sequel::finish;
}

}  // namespace oneq
