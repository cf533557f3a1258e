#include "daemon/core/transition.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

bool consumes_alike(const Demand& left, const Demand& right) {
  return left.request.chunks == right.request.chunks && left.request.job_wide == right.request.job_wide &&
         left.request.sharing == right.request.sharing && left.queue == right.queue && left.project == right.project &&
         left.group == right.group;
}

}  // namespace

LiveJob& Transition::live_job(JobId id) {
  LiveJob* live = find_in(state_.jobs, id);
  if (live == nullptr) refuse(Refusal::Kind::unknown_job, "job {} does not exist or has finished", number(id));
  return *live;
}

void Transition::touch(LiveJob& live) {
  live.job.modified = now_;
  effects_.jobs.insert(live.job.id);
  unsettled_.insert(live.job.id);
}

void Transition::accept(Job& job, Proposal proposal) {
  job.outline = outline_of(proposal.description);
  state_.job_index.add(job);
  job.demand = state_.demands.share(std::make_shared<const Demand>(std::move(proposal.demand)));
  job.environment = proposal.environment;
  job.dependencies = std::move(proposal.dependencies);
  job.awaited = proposal.awaited;
  effects_.descriptions[job.id] = std::move(proposal.description);
}

void Transition::on(event::Submit& submit) {
  const JobId id{state_.next_job++};
  LiveJob& live = state_.jobs[id];
  Job& job = live.job = {.id = id,
                         .order = number(id),
                         .script = submit.script,
                         .submission_key = std::move(submit.key),
                         .submit_host = std::move(submit.host),
                         .submitted = now_,
                         .submit_agent = std::move(submit.agent)};
  const bool is_held = submit.job.description.hold;
  accept(job, std::move(submit.job));
  job.waiting = job.tasks();
  if (is_held) job.holds[Hold::user] = job.waiting;
  live.arrival = state_.backlog.clock(now_);
  effects_.notices.push_back({Notice::Kind::queued, {id}});
  touch(live);
  link(live, submit.finished_parents);
}

void Transition::on(event::Amend& amend) {
  LiveJob& live = live_job(amend.job.id);
  Job& job = live.job;
  const Demand& wanted = amend.job.demand;
  if (!job.running.empty() && !consumes_alike(*job.demand, wanted)) {
    refuse(Refusal::Kind::wrong_state, "the resources and the queue of a running job cannot be changed");
  }
  if (amend.job.dependencies != job.dependencies) refuse_cycle(job.id, amend.job.dependencies);
  if (wanted.request.limits != job.demand->request.limits) {
    for (Run* run : runs_of(job.id, job.running)) {
      const auto walltime = walltime_on(state_.layout(), wanted.request.limits.walltime, run->allocation);
      if (run->longest_walltime)
        run->longest_walltime = walltime ? std::max(walltime, run->longest_walltime) : walltime;
      effects_.runs.insert(run->key);
      tell_agents(*run, {Order::Kind::set_limits});
    }
  }
  withdraw(live);
  unlink(live);
  if (wanted.queue != job.demand->queue) effects_.notices.push_back({Notice::Kind::queued, {job.id}});
  const std::vector<Run*> runs = runs_of(job.id, job.running);
  for (const Run* run : runs) state_.vacate(*run, now_);
  state_.job_index.remove(job);
  accept(job, std::move(amend.job));
  state_.demands.note_release();
  Tally::remove(live.tallied);
  for (const Run* run : runs) state_.occupy(*run, now_);
  ++state_.loosenings;
  effects_.reschedule = true;
  touch(live);
  link(live, amend.finished_parents);
}

void Transition::on(const event::SetHold& hold) {
  LiveJob& live = live_job(hold.job);
  IndexSet& held = live.job.holds[hold.hold];
  held = hold.on ? std::move(held) | (hold.tasks & live.job.tasks()) : std::move(held) - hold.tasks;
  if (held.empty()) live.job.holds.erase(hold.hold);
  // Others may have been held back for its sake.
  effects_.reschedule = true;
  touch(live);
}

void Transition::on(const event::Cancel& cancel) {
  LiveJob& live = live_job(cancel.job);
  Job& job = live.job;
  const IndexSet dropped = cancel.tasks & job.waiting;
  if ((job.unfinished() - cancel.tasks).empty()) job.remark = "deleted by " + cancel.by;
  job.waiting -= dropped;
  job.parked -= dropped;
  job.failed |= dropped;
  effects_.reschedule = true;
  effects_.notices.push_back({Notice::Kind::deleted, {job.id}, cancel.by});
  for (Run* run : runs_of(job.id, cancel.tasks)) {
    stop(*run, Sequel::cancel, cancel.grace);
    if (!cancel.force) continue;
    run->outcome = {.cause = Outcome::Cause::lost, .message = "it was deleted without word from its node"};
    end(*run, now_, Sequel::cancel);
  }
  touch(live);
}

void Transition::on(const event::ClearError& clear) {
  LiveJob& live = live_job(clear.job);
  live.job.parked -= clear.tasks;
  if (live.job.parked.empty()) live.job.remark.clear();
  touch(live);
}

void Transition::on(const event::SwapOrder& swap) {
  LiveJob& one = live_job(swap.one);
  LiveJob& other = live_job(swap.other);
  for (LiveJob* live : {&one, &other}) {
    withdraw(*live);
    touch(*live);
  }
  std::swap(one.job.order, other.job.order);
  std::swap(one.arrival, other.arrival);
  const Time first = one.job.ranks_from.value_or(one.job.submitted);
  one.job.ranks_from = other.job.ranks_from.value_or(other.job.submitted);
  other.job.ranks_from = first;
}

void Transition::on(event::Tick& tick) {
  while (!state_.deferred.empty() && state_.deferred.begin()->first <= now_) {
    unsettled_.insert(state_.deferred.extract(state_.deferred.begin()).value().second);
  }
  if (std::exchange(state_.calendar_modes, tick.calendar_modes) != tick.calendar_modes)
    state_.suspensions_are_stale = true;
  state_.weekday = tick.weekday;
  if (std::exchange(state_.midnight, tick.midnight) != tick.midnight &&
      !state_.site.policy.standing_reservations.empty())
    state_.reconfigured();
  expire_reservations();
  if (std::exchange(state_.suspensions_are_stale, false)) {
    for (auto& [key, run] : state_.runs) update_suspension(run);
  }
  ++state_.loosenings;
  effects_.reschedule = true;
}

void Transition::withdraw(LiveJob& live) {
  const Job& job = live.job;
  state_.deferred.erase({job.earliest_start(), job.id});
  if (!live.ticket) return;
  state_.backlog.count_tasks(job.demand->owner, -static_cast<std::int64_t>(std::exchange(live.ready, {}).size()));
  state_.backlog.remove(*std::exchange(live.ticket, std::nullopt), job.order);
}

void Transition::refresh(LiveJob& live) {
  const Job& job = live.job;
  state_.tally.update(live.tallied, job);
  const bool early = job.earliest_start() > now_;
  const bool may_start = !early && !job.is_throttled() && job.awaited == 0;
  IndexSet ready = may_start ? without_blocked(live, job.waiting - job.held() - job.parked) : IndexSet{};
  if (ready.empty()) {
    withdraw(live);
  } else if (live.ready.empty()) {
    live.ready_since = is_restoring ? std::max(job.modified, job.earliest_start()) : now_;
    live.ticket = state_.backlog.add(job.demand, live.member());
    effects_.reschedule = true;
  }
  if (ready != live.ready)
    state_.backlog.count_tasks(job.demand->owner, static_cast<std::int64_t>(ready.size() - live.ready.size()));
  live.ready = std::move(ready);
  if (early) state_.deferred.emplace(job.earliest_start(), job.id);
}

void Transition::finish(LiveJob& live) {
  const JobId id = live.job.id;
  withdraw(live);
  unlink(live);
  Tally::remove(live.tallied);
  state_.job_index.remove(live.job);
  state_.demands.note_release();
  live.job.ended = now_;
  effects_.reschedule = true;
  effects_.jobs.insert(id);
  effects_.finished_jobs[id] = std::move(live.job);
  state_.jobs.erase(id);
}

void Transition::settle() {
  while (!unsettled_.empty()) {
    LiveJob& live = state_.jobs.at(unsettled_.extract(unsettled_.begin()).value());
    judge_waiters(live);
    if (live.job.waiting.empty() && live.job.running.empty()) {
      finish(live);
    } else {
      refresh(live);
    }
  }
}

}  // namespace oneq
