// Agents that come, go and fall silent, and what they say of their machines.
#include <fmt/format.h>

#include <ranges>

#include "daemon/core/transition.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

constexpr std::string_view health_note = "health check: ";

/// Long enough for an agent to find a server that has restarted.
constexpr Seconds short_silence{10};

}  // namespace

void Transition::attach(Machine& machine) {
  const auto* agent = find_in(state_.agents, lower(machine.node.name));
  machine.agent = agent != nullptr ? *agent : nullptr;
  if (agent == nullptr || machine.node.hardware == (*agent)->hardware) return state_.note_presence(machine);
  machine.node.hardware = (*agent)->hardware;
  state_.reconfigured();
  effects_.nodes.insert(machine.node.id);
}

std::vector<RunKey> Transition::runs_active_on(const std::string& agent) const {
  std::vector<RunKey> keys;
  const auto& index = state_.runs_by_agent;
  for (auto entry = index.lower_bound({agent, {}}); entry != index.end() && entry->first == agent; ++entry) {
    if (state_.runs.at(entry->second).is_active_on(agent)) keys.push_back(entry->second);
  }
  return keys;
}

void Transition::on(event::AgentJoined& joined) {
  const auto agent = std::make_shared<const Agent>(std::move(joined.agent));
  state_.agents[agent->name] = agent;
  for (const std::string& name : agent->nodes) {
    state_.agents[lower(name)] = agent;
    if (const auto id = state_.node_names.find_exact(name)) attach(state_.machines.at(*id));
  }
  const std::set<RunKey> known(joined.runs.begin(), joined.runs.end());
  for (const RunKey& key : known) {
    const Run* run = find_in(state_.runs, key);
    if (run == nullptr || !run->is_active_on(agent->name))
      effects_.orders.push_back({.kind = Order::Kind::stop, .key = key, .agent = agent->name, .grace = Seconds{0}});
  }
  for (const RunKey& key : runs_active_on(agent->name)) reconcile(state_.runs.at(key), *agent, known.contains(key));
  effects_.reschedule = true;
}

/// Repeats whatever an agent may have missed about a run.
void Transition::reconcile(Run& run, const Agent& agent, bool known_to_it) {
  const bool has_script = agent.name == run.agent();
  std::string& boot = has_script ? run.boot : run.outposts.at(agent.name).boot;
  if (!known_to_it && boot.empty()) {
    // It may well have succeeded, so it is not run again.
    return give_up(run, agent.name, "its end is not in the backup that the server was restored from", Sequel::finish);
  }
  if (!known_to_it && boot != agent.boot) return give_up(run, agent.name, "its node restarted while it ran");
  if (!known_to_it && (run.sequel || run.script_ended)) {
    const Outcome unstarted{.cause = Outcome::Cause::not_started, .message = "it was stopped before it began"};
    return take_end(run, {.outcome = has_script ? unstarted : Outcome{}, .at = now_, .agent = agent.name});
  }
  if (std::exchange(boot, agent.boot) != agent.boot) effects_.runs.insert(run.key);
  const auto repeat = [&](Order::Kind kind) { effects_.orders.push_back({kind, run.key, agent.name}); };
  repeat(known_to_it ? Order::Kind::set_limits : Order::Kind::launch);
  repeat(run.suspended() ? Order::Kind::suspend : Order::Kind::resume);
  if (run.sequel || run.script_ended) repeat(Order::Kind::stop);
}

void Transition::give_up(Run& run, const std::string& agent, std::string reason, std::optional<Sequel> sequel) {
  const Usage usage = agent == run.agent() ? run.own_usage.value_or(run.usage) : run.outposts.at(agent).usage;
  take_end(run, {.session = run.session,
                 .usage = usage,
                 .outcome = {.cause = Outcome::Cause::lost, .message = std::move(reason)},
                 .at = now_,
                 .sequel = sequel.value_or(sequel_of_loss(state_.jobs.at(run.key.job).job)),
                 .agent = agent});
}

void Transition::on(const event::AgentLeft& left) {
  const auto entry = state_.agents.extract(left.agent);
  if (!entry) return;
  for (const std::string& name : entry.mapped()->nodes) {
    state_.agents.erase(lower(name));
    if (const auto id = state_.node_names.find_exact(name)) attach(state_.machines.at(*id));
  }
  effects_.reschedule = true;
}

void Transition::on(const event::Silent& silent) {
  const Seconds margin = state_.site.silence_margin;
  for (const RunKey& key : runs_active_on(silent.agent)) {
    Run& run = state_.runs.at(key);
    const Seconds gone = silent.agent == run.agent() ? run.walltime_gone : Seconds{0};
    const auto silence = in_seconds(silent.duration - margin + gone);
    const bool has_share = std::ranges::count(run.allocation.shares, silent.agent, &Share::agent) > 0;
    // Only a further attempt has to wait until this one is sure to be over.
    const bool is_last = run.sequel == Sequel::cancel || (run.script_ended && run.sequel == Sequel::finish);
    if (silent.duration >= margin && (!has_share || (run.longest_walltime && silence >= *run.longest_walltime))) {
      give_up(run, silent.agent, "its node fell silent, and its walltime has passed");
    } else if (is_last && silent.duration >= std::min(short_silence, margin)) {
      give_up(run, silent.agent, "its node was silent");
    }
  }
}

void Transition::on(const event::NodeGone& gone) {
  for (const RunKey& key : std::set(state_.machines.at(gone.node).runs)) {
    Run& run = state_.runs.at(key);
    const std::string agent = std::ranges::find(run.allocation.shares, gone.node, &Share::node)->agent;
    if (run.is_active_on(agent)) give_up(run, agent, gone.reason);
  }
}

void Transition::on(event::LoadReported& report) {
  const auto load = std::make_shared<const Values>(std::move(report.load));
  for (const std::string& name : report.nodes) {
    if (const auto id = state_.node_names.find_exact(name)) state_.machines.at(*id).load = load;
  }
  // Which meters a run is charged depends on what is sensed.
  bool senses_other_things = false;
  const auto replace = [&](Values& readings, Values& fresh) {
    senses_other_things =
        senses_other_things || !std::ranges::equal(std::views::keys(readings), std::views::keys(fresh));
    for (const auto& [name, value] : fresh) state_.measured.insert(name);
    readings = std::move(fresh);
  };
  for (auto& [name, values] : report.sensed) {
    if (name.empty()) {
      replace(state_.sensed_globally, values);
    } else if (const auto id = state_.node_names.find(name)) {
      replace(state_.machines.at(*id).sensed, values);
    }
  }
  if (senses_other_things) state_.reconfigured();
  for (const auto& [name, value] : *load) state_.measured.insert(name);
  state_.note_readings(!report.sensed.empty());
  effects_.reschedule = true;
}

void Transition::on(const event::HealthReported& report) {
  for (const std::string& name : report.nodes) {
    const std::optional<NodeId> id = state_.node_names.find_exact(name);
    const Node* node = id ? &state_.machines.at(*id).node : nullptr;
    // What a person has taken offline stays theirs to bring back.
    if (node == nullptr || (node->offline && !node->note.starts_with(health_note))) continue;
    if (node->offline || !report.fault.empty())
      set_offline(state_.machines.at(*id),
                  report.fault.empty() ? "" : fmt::format("{}{}", health_note, one_line(report.fault)));
  }
}

void Transition::set_offline(Machine& machine, const std::string& note) {
  if (machine.node.offline == !note.empty() && machine.node.note == note) return;
  machine.node.offline = !note.empty();
  machine.node.note = note;
  effects_.nodes.insert(machine.node.id);
  state_.reconfigured();
  effects_.reschedule = true;
}

/// A job's own mistake counts once for its owner, so that nobody can take a node out by making many.
void Transition::count_launch(const Run& run, const event::Ended& ended) {
  constexpr std::size_t most_failures = 5;
  const auto share = std::ranges::find(run.allocation.shares, ended.agent, &Share::agent);
  if (share == run.allocation.shares.end() || run.sequel || ended.outcome.cause == Outcome::Cause::lost) return;
  Machine& machine = state_.machines.at(share->node);
  const Outcome::Cause cause = ended.outcome.cause;
  if (cause == Outcome::Cause::node_failed || (ended.outcome.by_site_script && ended.sequel == Sequel::requeue)) {
    machine.failed_launches.emplace_back();
  } else if (cause == Outcome::Cause::not_started || cause == Outcome::Cause::prologue_failed) {
    add_once(machine.failed_launches, state_.jobs.at(run.key.job).job.demand->owner);
  } else {
    machine.failed_launches.clear();
  }
  if (machine.failed_launches.size() < most_failures || machine.node.offline) return;
  machine.failed_launches.clear();
  set_offline(machine, fmt::format("{} launches in a row failed, the last with: {}", most_failures,
                                   one_line(ended.outcome.message)));
}

void Transition::on(event::Adopt& adopt) {
  Run& run = adopt.run;
  const auto [entry, is_new] = state_.jobs.try_emplace(run.key.job);
  LiveJob& live = entry->second;
  Job& job = live.job;
  if (is_new) {
    job = std::move(adopt.job);
    job.demand = state_.demands.share(job.demand);
    state_.job_index.add(job);
    live.arrival = state_.backlog.clock(job.submitted);
  }
  const IndexSet task = IndexSet::of(run.key.task);
  if (const Run* earlier = state_.find_run(job.id, run.key.task)) {
    Run& over = state_.runs.at(earlier->key);
    over.outcome = {.cause = Outcome::Cause::lost,
                    .message = "its end is not in the backup that the server was restored from"};
    over.sequel.reset();
    end(over, now_, Sequel::requeue);
  }
  job.ended.reset();
  job.attempts.erase(run.key.task);
  job.tasks_started += run.key.attempt == 1 ? 1 : 0;
  job.first_started = job.first_started.value_or(run.started);
  for (IndexSet* tasks : {&job.waiting, &job.parked, &job.failed}) *tasks -= task;
  job.running |= task;
  effects_.runs.insert(run.key);
  state_.occupy(state_.runs[run.key] = std::move(run), now_);
  touch(live);
}

}  // namespace oneq
