#include "daemon/core/transition.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

constexpr std::uint32_t longest_pause_doublings = 8;

void record_usage(Run& run, const std::string& agent, const Usage& usage) {
  if (run.outposts.empty()) {
    run.usage = usage;
    return;
  }
  if (!run.own_usage) run.own_usage = run.usage;
  (agent == run.agent() ? *run.own_usage : run.outposts.at(agent).usage) = usage;
  run.usage = *run.own_usage;
  for (const auto& [name, outpost] : run.outposts) run.usage += outpost.usage;
}

/// Whether a job that preempts has come to a host which one of the two will not share with the other.
bool is_crowded_out(const State& state, const Demand& own, const Machine& machine) {
  const Layout& layout = state.layout();
  const std::uint32_t host = layout.index_of(machine.node.id);
  const bool all_share =
      state.ledger().used({Meter::Kind::node_sharing, host}) <= static_cast<Amount>(machine.runs.size()) &&
      state.ledger().used({Meter::Kind::node_kept_for_user, host}) == 0;
  if (all_share || !is_preemptible(ranking_of(state.site), own)) return false;
  return std::ranges::any_of(machine.runs, [&](const RunKey& key) {
    const Demand& other = *state.find_job(key.job)->demand;
    const Sharing sharing = std::max(sharing_of(layout, layout.hosts[host], own.request),
                                     sharing_of(layout, layout.hosts[host], other.request));
    return (sharing == Sharing::exclusive || (sharing == Sharing::own_user && other.owner != own.owner)) &&
           preempts(ranking_of(state.site), other);
  });
}

}  // namespace

std::vector<Run*> Transition::runs_of(JobId id, const IndexSet& tasks) {
  std::vector<Run*> runs;
  for (const Index task : (tasks & live_job(id).job.running).elements()) {
    runs.push_back(&state_.runs.lower_bound({id, task, 0})->second);
  }
  return runs;
}

void Transition::on(event::Start& start) {
  LiveJob& live = live_job(start.job);
  Job& job = live.job;
  if (!job.waiting.contains(start.task)) refuse(Refusal::Kind::wrong_state, "job {} is not waiting", number(job.id));
  for (const Share& share : start.allocation.shares) {
    const Machine& machine = state_.machines.at(share.node);
    if (!machine.up() || !(machine.busy_slots & share.slots).empty() || !(machine.busy_gpus & share.gpus).empty()) {
      throw std::logic_error("a plan gives out a slot or a device that is not free");
    }
  }
  const auto earlier = job.attempts.extract(start.task);
  const RunKey key{job.id, start.task, earlier ? earlier.mapped() + 1 : 1};
  if (!earlier) ++job.tasks_started;
  if (!job.first_started) job.first_started = now_;
  job.waiting -= IndexSet::of(start.task);
  job.running |= IndexSet::of(start.task);

  Run& run = state_.runs[key] = {key, std::move(start.allocation), now_};
  for (Share& share : run.allocation.shares) {
    const Agent& agent = *state_.machines.at(share.node).agent;
    share.agent = agent.name;
    (agent.name == run.agent() ? run.boot : run.outposts[agent.name].boot) = agent.boot;
  }
  run.longest_walltime = walltime_on(state_.layout(), job.demand->request.limits.walltime, run.allocation);
  state_.occupy(run, now_);
  if (live.ticket) state_.backlog.note_start(*live.ticket, now_);
  effects_.runs.insert(key);
  tell_agents(run, {Order::Kind::launch});
  effects_.notices.push_back({Notice::Kind::started, key});
  touch(live);
  for (const Share& share : run.allocation.shares) update_suspensions(state_.machines.at(share.node));
}

void Transition::tell_agents(const Run& run, Order given) {
  given.key = run.key;
  const auto tell = [&](const std::string& agent) {
    if (run.is_active_on(agent)) effects_.orders.emplace_back(given).agent = agent;
  };
  tell(run.agent());
  for (const auto& [agent, outpost] : run.outposts) tell(agent);
}

void Transition::on(const event::Enlist& enlist) {
  Run& run = state_.runs.at(enlist.key);
  if (enlist.agent == run.agent() || run.is_active_on(enlist.agent)) return;
  Outpost& outpost = run.outposts[enlist.agent];
  if (outpost.outcome) refuse(Refusal::Kind::wrong_state, "the job has ended there: {}", outpost.outcome->message);
  outpost.boot = state_.agents.at(enlist.agent)->boot;
  state_.runs_by_agent.emplace(enlist.agent, run.key);
  effects_.runs.insert(run.key);
  effects_.orders.push_back({Order::Kind::launch, run.key, enlist.agent});
}

void Transition::on(const event::Progressed& progress) {
  // Not worth a commit: an agent says it again when it reconnects.
  Run* run = find_in(state_.runs, progress.key);
  if (run == nullptr || !run->is_active_on(progress.agent)) return;
  record_usage(*run, progress.agent, progress.usage);
  if (progress.agent != run->agent()) return;
  run->session = progress.session;
  run->walltime_gone = progress.walltime;
  if (progress.session != 0) state_.machines.at(run->allocation.shares.front().node).failed_launches.clear();
}

void Transition::on(event::Ended& ended) {
  Run* run = find_in(state_.runs, ended.key);
  if (run == nullptr || !run->is_active_on(ended.agent)) return;  // a repeat, or a run that was given up
  count_launch(*run, ended);
  take_end(*run, std::move(ended));
}

void Transition::take_end(Run& run, event::Ended ended) {
  record_usage(run, ended.agent, ended.usage);
  effects_.runs.insert(run.key);
  LiveJob& live = state_.jobs.at(run.key.job);
  touch(live);
  if (ended.agent == run.agent()) {
    take_end_of_script(run, std::move(ended));
  } else {
    const auto share = std::ranges::find(run.allocation.shares, ended.agent, &Share::agent);
    const bool is_spared = ended.outcome.cause == Outcome::Cause::lost && live.job.outline.survives_node_loss;
    if (ended.outcome.cause != Outcome::Cause::finished && share != run.allocation.shares.end() && !run.sequel &&
        !is_spared) {
      run.outcome = {.cause = ended.outcome.cause,
                     .message = fmt::format("on {}: {}", share->host, ended.outcome.message)};
      stop(run, ended.sequel, std::nullopt);
    }
    run.outposts.at(ended.agent).outcome = std::move(ended.outcome);
  }
  const auto is_over = [](const auto& entry) { return entry.second.outcome.has_value(); };
  if (run.script_ended && std::ranges::all_of(run.outposts, is_over)) end(run, *run.script_ended, *run.sequel);
}

void Transition::take_end_of_script(Run& run, event::Ended ended) {
  run.session = ended.session;
  // An outpost's failure, for which the run was stopped, says more than the signal that did it.
  if (run.outcome.cause == Outcome::Cause::finished) run.outcome = std::move(ended.outcome);
  const Share& first = run.allocation.shares.front();
  if (Queue* queue = ended.blames_queue && !run.sequel ? find_named(state_.site.queues, first.queue) : nullptr) {
    queue->failed_hosts[first.host] = fmt::format("job {}: {}", number(run.key.job), run.outcome.message);
    effects_.site_changed = true;
    state_.reconfigured();
  }
  run.script_ended = std::clamp(ended.at, std::min(run.started, now_), now_);
  run.sequel = run.sequel.value_or(ended.sequel);
  tell_agents(run, {.kind = Order::Kind::stop, .grace = Seconds{0}});
}

void Transition::end(Run& run, Time at, Sequel sequel) {
  const RunKey key = run.key;
  LiveJob& live = state_.jobs.at(key.job);
  Job& job = live.job;
  const IndexSet task = IndexSet::of(key.task);
  sequel = run.sequel.value_or(sequel);
  run.sequel = sequel;
  run.ended = at;
  run.script_ended.reset();
  job.running -= task;
  if (sequel == Sequel::requeue || sequel == Sequel::park) {
    job.waiting |= task;
    job.attempts[key.task] = key.attempt;
  } else if (!run.succeeded()) {
    job.failed |= task;
  }
  const Outcome::Cause cause = run.outcome.cause;
  if (sequel == Sequel::requeue && (cause == Outcome::Cause::prologue_failed || cause == Outcome::Cause::node_failed)) {
    withdraw(live);
    job.retry_at = now_ + Seconds{1U << std::min(key.attempt - 1, longest_pause_doublings)};
  }
  if (sequel == Sequel::park) {
    job.parked |= task;
    job.remark = run.outcome.message;
  }
  touch(live);

  state_.vacate(run, now_);
  if (cause == Outcome::Cause::finished || cause == Outcome::Cause::over_walltime)
    state_.backlog.note_end(job.demand->owner, run.elapsed(now_));
  const Run& record = effects_.ended_runs[key] = std::move(run);
  state_.runs.erase(key);
  effects_.runs.insert(key);
  effects_.notices.push_back({Notice::Kind::ended, key});
  effects_.reschedule = true;
  for (const Share& share : record.allocation.shares) {
    const Machine* machine = find_in(state_.machines, share.node);
    if (machine == nullptr) continue;
    update_suspensions(*machine);
    if (machine->node.leaving) remove_nodes({share.node});
  }
}

void Transition::stop(Run& run, Sequel sequel, std::optional<Seconds> grace) {
  if (run.sequel != Sequel::cancel && (!run.script_ended || run.sequel != Sequel::finish)) run.sequel = sequel;
  effects_.runs.insert(run.key);
  tell_agents(run, {.kind = Order::Kind::stop, .grace = grace});
}

void Transition::on(const event::Requeue& requeue) {
  for (Run* run : runs_of(requeue.job, requeue.tasks)) stop(*run, Sequel::requeue, std::nullopt);
}

void Transition::on(const event::Signal& signal) {
  for (const Run* run : runs_of(signal.job, signal.tasks)) {
    tell_agents(*run, {.kind = Order::Kind::signal, .signal = signal.signal});
  }
}

void Transition::on(const event::Suspend& suspend) {
  for (Run* run : runs_of(suspend.job, suspend.tasks)) set_suspension(*run, &Run::suspended_by_hand, suspend.on);
}

void Transition::set_suspension(Run& run, bool Run::*cause, bool on) {
  if (run.*cause == on) return;
  const bool before = run.suspended();
  run.*cause = on;
  effects_.runs.insert(run.key);
  if (run.suspended() == before) return;
  tell_agents(run, {on ? Order::Kind::suspend : Order::Kind::resume});
  effects_.notices.push_back({on ? Notice::Kind::suspended : Notice::Kind::resumed, run.key});
}

void Transition::update_suspensions(const Machine& machine) {
  if (!state_.layout().can_suspend && !state_.layout().has_preemption) return;
  for (const RunKey& key : machine.runs) update_suspension(state_.runs.at(key));
}

void Transition::update_suspension(Run& run) {
  const auto stopped = [&](const Share& share) { return state_.is_suspended(state_.layout().instance_of(share)); };
  const auto is_taken_over = [&](const Share& share) {
    const Machine& machine = state_.machines.at(share.node);
    return !(share.slots & state_.slots_taken_over(machine)).empty() ||
           is_crowded_out(state_, *state_.find_job(run.key.job)->demand, machine);
  };
  const bool is_preempted = state_.layout().has_preemption && std::ranges::any_of(run.allocation.shares, is_taken_over);
  // A job that cannot run again is suspended, whatever the site prefers.
  if (is_preempted && !ranking_of(state_.site).preempts_by_suspending &&
      sequel_of_loss(state_.jobs.at(run.key.job).job) == Sequel::requeue) {
    if (!run.sequel) stop(run, Sequel::requeue, std::nullopt);
    return;
  }
  set_suspension(run, &Run::suspended_by_queue, is_preempted || std::ranges::any_of(run.allocation.shares, stopped));
}

}  // namespace oneq
