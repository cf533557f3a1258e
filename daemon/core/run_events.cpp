#include "daemon/core/transition.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

constexpr std::uint32_t longest_pause_doublings = 8;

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
    if (!(machine.busy_slots & share.slots).empty() || !(machine.busy_gpus & share.gpus).empty()) {
      throw std::logic_error("a plan gives out a slot or a device that is in use");
    }
  }
  const auto earlier = job.attempts.extract(start.task);
  const RunKey key{job.id, start.task, earlier ? earlier.mapped() + 1 : 1};
  if (!earlier) ++job.tasks_started;
  if (!job.first_started) job.first_started = now_;
  job.waiting -= IndexSet::of(start.task);
  job.running |= IndexSet::of(start.task);

  const std::string& boot = state_.machines.at(start.allocation.shares.front().node).boot;
  const Run& run = state_.runs[key] = {key, std::move(start.allocation), now_, boot};
  state_.occupy(run);
  effects_.runs.insert(key);
  effects_.orders.push_back({Order::Kind::launch, key});
  effects_.notices.push_back({Notice::Kind::started, key});
  touch(live);
  for (const Share& share : run.allocation.shares) update_suspensions(state_.machines.at(share.node));
}

void Transition::on(const event::Progressed& progress) {
  // Not worth a commit: an agent says it again when it reconnects.
  if (Run* run = find_in(state_.runs, progress.key)) {
    run->session = progress.session;
    run->usage = progress.usage;
  }
}

void Transition::on(event::Ended& ended) {
  Run* run = find_in(state_.runs, ended.key);
  if (run == nullptr) return;  // a repeat, or a run that was given up
  run->session = ended.session;
  run->usage = ended.usage;
  run->outcome = std::move(ended.outcome);
  const Share& first = run->allocation.shares.front();
  if (Queue* queue = ended.blames_queue && !run->sequel ? find_named(state_.site.queues, first.queue) : nullptr) {
    queue->failed_hosts[first.host] = fmt::format("job {}: {}", number(ended.key.job), run->outcome.message);
    effects_.site_changed = true;
  }
  end(*run, std::clamp(ended.at, std::min(run->started, now_), now_), ended.sequel);
}

void Transition::end(Run& run, Time at, Sequel sequel) {
  const RunKey key = run.key;
  LiveJob& live = state_.jobs.at(key.job);
  Job& job = live.job;
  const IndexSet task = IndexSet::of(key.task);
  sequel = run.sequel.value_or(sequel);
  run.sequel = sequel;
  run.ended = at;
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

  state_.vacate(run);
  const Run& record = effects_.ended_runs[key] = std::move(run);
  state_.runs.erase(key);
  effects_.runs.insert(key);
  effects_.notices.push_back({Notice::Kind::ended, key});
  effects_.reschedule = true;
  for (const Share& share : record.allocation.shares) {
    const Machine* machine = find_in(state_.machines, share.node);
    if (machine == nullptr) continue;
    update_suspensions(*machine);
    if (machine->node.leaving) remove_node(share.node);
  }
}

void Transition::stop(Run& run, Sequel sequel, std::optional<Seconds> grace) {
  if (run.sequel != Sequel::cancel) run.sequel = sequel;
  effects_.runs.insert(run.key);
  effects_.orders.push_back({.kind = Order::Kind::stop, .key = run.key, .grace = grace});
}

void Transition::on(const event::Requeue& requeue) {
  for (Run* run : runs_of(requeue.job, requeue.tasks)) stop(*run, Sequel::requeue, std::nullopt);
}

void Transition::on(const event::Signal& signal) {
  for (const Run* run : runs_of(signal.job, signal.tasks)) {
    effects_.orders.push_back({Order::Kind::signal, run->key, signal.signal});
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
  if (run.suspended() != before) effects_.orders.push_back({on ? Order::Kind::suspend : Order::Kind::resume, run.key});
}

void Transition::update_suspensions(const Machine& machine) {
  if (!state_.layout().can_suspend) return;
  for (const RunKey& key : machine.runs) update_suspension(state_.runs.at(key));
}

void Transition::update_suspension(Run& run) {
  const auto stopped = [&](const Share& share) { return state_.is_suspended(state_.layout().instance_of(share)); };
  set_suspension(run, &Run::suspended_by_queue, std::ranges::any_of(run.allocation.shares, stopped));
}

void Transition::update_all_suspensions() {
  for (auto& [key, run] : state_.runs) update_suspension(run);
}

}  // namespace oneq
