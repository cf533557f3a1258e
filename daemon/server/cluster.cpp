#include "daemon/server/cluster.hpp"

#include <csignal>

#include "compat/launching.hpp"
#include "daemon/io/process.hpp"
#include "encoding/encoding.hpp"
#include "protocol/framing.hpp"

namespace oneq {
namespace {

constexpr std::string_view records_fact = "last records";

}  // namespace

Cluster::Cluster(const Home& home, const Site& fresh, std::function<void()> on_change)
    : home_(home), on_change_(std::move(on_change)), store_(home.database_folder() + "/oneq.db") {
  load(fresh);
}

void Cluster::load(const Site& fresh) {
  std::optional<Snapshot> snapshot = store_.load();
  site_unsaved_ = !snapshot;
  auto restored = std::make_unique<State>();
  restore(*restored, snapshot ? std::move(*snapshot) : Snapshot{fresh}, current_time());
  scheduler_ = std::make_unique<Scheduler>(*restored);
  state_ = std::move(restored);
}

void Cluster::roll_back() {
  store_.roll_back();
  outbox_ = {};
  stillborn_.clear();
  load(Site(state_->site));
}

Names Cluster::problems() const {
  Names all;
  for (const auto& [file, lines] : file_problems) all.insert(all.end(), lines.begin(), lines.end());
  return all;
}

void Cluster::apply(Event event) {
  const Time now = current_time();
  Effects effects;
  oneq::apply(*state_, std::move(event), now, effects);
  carry_out(effects, now);
}

void Cluster::carry_out(const Effects& effects, Time now) {
  save(effects);
  for (const Order& each : effects.orders) dispatch(each, effects);
  for (const Notice& notice : effects.notices) {
    const Job& job = effects.job(*state_, notice.key.job);
    const Run* run = notice.key.attempt > 0 ? &effects.run(*state_, notice.key) : nullptr;
    personality_of(job.description.dialect).record(*this, {notice, job, run, now}, outbox_.paperwork);
  }
  outbox_.changed_jobs.insert(effects.jobs.begin(), effects.jobs.end());
  needs_scheduling_ = needs_scheduling_ || effects.reschedule;
  nodes_changed = nodes_changed || !effects.nodes.empty();
  site_changed = site_changed || effects.site_changed;
  on_change_();
}

void Cluster::save(const Effects& effects) {
  site_unsaved_ = site_unsaved_ || effects.site_changed;
  for (const NodeId id : effects.nodes) {
    const Machine* machine = find_in(state_->machines, id);
    machine != nullptr ? store_.put(machine->node) : store_.erase(id);
  }
  for (const JobId id : effects.jobs) store_.put(effects.job(*state_, id));
  for (const RunKey& key : effects.runs) store_.put(effects.run(*state_, key));
}

void Cluster::dispatch(const Order& given, const Effects& effects) {
  const RunKey& key = given.key;
  switch (given.kind) {
    case Order::Kind::launch:
    case Order::Kind::set_limits:
      try {
        Launch launch = make_launch(*this, effects.job(*state_, key.job), effects.run(*state_, key));
        return given.kind == Order::Kind::launch ? order(std::move(launch)) : order(SetLimits{key, launch.limits});
      } catch (const Refusal& refusal) {
        if (given.kind != Order::Kind::launch) return;
        return stillborn_.push_back(
            {.key = key, .outcome = {.cause = Outcome::Cause::not_started, .message = refusal.what()}});
      }
    case Order::Kind::stop:
      return order(StopRun{key, given.grace ? std::optional(Termination{SIGTERM, *given.grace}) : std::nullopt});
    case Order::Kind::signal:
      return order(SignalRun{key, given.signal});
    case Order::Kind::suspend:
    case Order::Kind::resume:
      return order(SignalRun{key, given.kind == Order::Kind::suspend ? SIGSTOP : SIGCONT, true});
  }
}

void Cluster::order(const Message& message) {
  outbox_.orders += frame(message);
  on_change_();
}

void Cluster::take_report(Report report) {
  if (const Job* job = state_->find_job(report.key.job)) {
    event::Ended ended{report.key, report.session, report.usage, std::move(report.outcome), report.ended};
    personality_of(job->description.dialect).judge(ended);
    if (ended.outcome.cause == Outcome::Cause::node_failed) ended.sequel = Sequel::requeue;
    if (job->description.interactive) ended.sequel = Sequel::finish;  // nobody would be there for a second run
    apply(std::move(ended));
  }
  order(Forget{report.key});
}

void Cluster::schedule() {
  constexpr int starts_in_a_turn = 64;
  for (Report& report : std::exchange(stillborn_, {})) take_report(std::move(report));
  if (!std::exchange(needs_scheduling_, false)) return;
  const Time now = current_time();
  if (std::ranges::count(state_->site.queues, true, &Queue::routes) > 0) {
    Command routing(*this, {}, {});
    routing.now = now;
    pbs::route_waiting_jobs(routing);
  }
  Effects effects;
  Scheduler::Pass pass(*scheduler_, now);
  int started = 0;
  for (; started < starts_in_a_turn; ++started) {
    std::optional<event::Start> start = pass.next();
    if (!start) break;
    oneq::apply(*state_, std::move(*start), now, effects);
  }
  lapse_at_ = pass.wake_at();
  needs_scheduling_ = started == starts_in_a_turn;
  if (started > 0) carry_out(effects, now);
}

void Cluster::tick() {
  const Time now = current_time();
  event::Tick tick;
  calendar_edge_.reset();
  for (const Calendar& calendar : state_->site.calendars) {
    const auto second = std::chrono::floor<Seconds>(now);
    const auto [mode, lasts] = calendar.mode_at(second.time_since_epoch() + utc_offset_at(now));
    tick.calendar_modes[calendar.name] = mode;
    // No longer than an hour, in case the clocks change for the summer.
    const Time edge = second + std::min<Seconds>(lasts, std::chrono::hours{1});
    calendar_edge_ = std::min(edge, calendar_edge_.value_or(edge));
  }
  apply(std::move(tick));
}

std::optional<Time> Cluster::next_tick() const {
  std::optional<Time> next = state_->deferred.empty() ? std::nullopt : std::optional(state_->deferred.begin()->first);
  for (const std::optional<Time>& time : {lapse_at_, calendar_edge_}) {
    if (time) next = std::min(*time, next.value_or(*time));
  }
  return next;
}

Cluster::Outbox Cluster::commit() {
  const Time now = current_time();
  const Seconds history = history_duration(state_->site);
  if (store_.has_uncommitted() &&
      now - history_pruned_ > std::clamp<Seconds>(history / 10, Seconds{1}, std::chrono::hours{1})) {
    history_pruned_ = now;
    store_.forget_before(now - history);
  }
  if (std::exchange(site_unsaved_, false)) store_.put(state_->site, state_->next_job);
  if (!outbox_.paperwork.records.empty()) store_.put_fact(records_fact, encode(outbox_.paperwork.records));
  store_.commit();
  return {std::exchange(outbox_.orders, {}), std::exchange(outbox_.paperwork, {})};
}

Settings Cluster::last_records() {
  const std::optional<std::string> stored = store_.fact(records_fact);
  return stored ? decode<Settings>(*stored) : Settings{};
}

}  // namespace oneq
