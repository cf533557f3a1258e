#include "daemon/server/cluster.hpp"

#include <csignal>

#include "compat/hosts.hpp"
#include "compat/launching.hpp"
#include "compat/sge/sensing.hpp"
#include "crypto/crypto.hpp"
#include "encoding/encoding.hpp"
#include "protocol/framing.hpp"

namespace oneq {

Cluster::Cluster(const Home& home, const std::string& database, const Site& fresh, std::function<void()> on_change,
                 std::function<Time()> clock)
    : home_(home), on_change_(std::move(on_change)), clock_(std::move(clock)), store_(database) {
  load(fresh);
}

void Cluster::load(const Site& fresh) {
  std::optional<Snapshot> snapshot = store_.load();
  site_unsaved_ = !snapshot;
  auto restored = std::make_unique<State>();
  restore(*restored, snapshot ? std::move(*snapshot) : Snapshot{fresh}, clock_());
  scheduler_ = std::make_unique<Scheduler>(*restored);
  state_ = std::move(restored);
}

void Cluster::roll_back() {
  store_.roll_back();
  outbox_ = {};
  unsaved_jobs_.clear();
  stillborn_.clear();
  identity_.clear();
  needs_scheduling_ = true;
  load(Site(state_->site));
}

Names Cluster::problems() const {
  Names all = state_->site.policy.standing_reservations.empty() ? Names{} : state_->reservation_faults();
  for (const auto& [file, lines] : file_problems) all.insert(all.end(), lines.begin(), lines.end());
  return all;
}

void Cluster::apply(Event event) {
  const Time now = clock_();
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
    personality_of(job.outline.dialect).record(*this, {notice, job, run, now}, outbox_.paperwork);
  }
  for (const std::string& name : effects.removed_nodes)
    dismiss(name, {name + " has been taken out of the cluster", true});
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
    if (machine != nullptr) {
      store_.put(machine->node);
    } else {
      store_.erase(id);
    }
  }
  for (const auto& [id, description] : effects.descriptions) store_.put(id, description);
  for (const JobId id : effects.jobs) {
    if (state_->jobs.contains(id)) {
      unsaved_jobs_.insert(unsaved_jobs_.end(), id);
    } else {
      store_.put(effects.job(*state_, id));
    }
  }
  for (const RunKey& key : effects.runs) store_.put(effects.run(*state_, key));
}

void Cluster::dispatch(const Order& given, const Effects& effects) {
  const RunKey& key = given.key;
  if (!state_->agents.contains(given.agent)) return;
  switch (given.kind) {
    case Order::Kind::launch:
    case Order::Kind::set_limits:
      if (state_->runs.contains(key)) launch(given, effects.job(*state_, key.job), effects.run(*state_, key));
      return;
    case Order::Kind::stop:
      return order(given.agent,
                   StopRun{key, given.grace ? std::optional(Termination{SIGTERM, *given.grace}) : std::nullopt});
    case Order::Kind::signal:
      return order(given.agent, SignalRun{key, given.signal});
    case Order::Kind::suspend:
    case Order::Kind::resume:
      return order(given.agent, SignalRun{key, given.kind == Order::Kind::suspend ? SIGSTOP : SIGCONT, true});
  }
}

void Cluster::launch(const Order& given, const Job& job, const Run& run) {
  try {
    Launch launch = make_launch(*this, job, run, given.agent);
    if (given.kind == Order::Kind::set_limits) return order(given.agent, SetLimits{run.key, launch.limits});
    // The server's own machine would be lost with the server.
    if (!run.agent().empty() && !given.agent.empty())
      launch.dossier = seal(identity(), encode(Dossier{job, run, store_.description(job.id)}));
    launch.is_provisional = send_ahead && given.agent.empty() && outbox_.ahead.empty();
    if (!launch.is_provisional) return order(given.agent, std::move(launch));
    outbox_.ahead = frame(std::move(launch));
    order(given.agent, Proceed{run.key});
  } catch (const Refusal& refusal) {
    const Outcome outcome{.cause = Outcome::Cause::not_started, .message = refusal.what()};
    if (given.kind == Order::Kind::launch)
      stillborn_.emplace_back(given.agent, Report{.key = run.key, .outcome = outcome});
  }
}

const std::string& Cluster::identity() {
  if (identity_.empty()) identity_ = Registry(store_).identity();
  return identity_;
}

void Cluster::order(const std::string& agent, const Message& message) {
  if (state_->agents.contains(agent)) outbox_.orders[agent] += frame(message);
  on_change_();
}

void Cluster::dismiss(const std::string& host, Dismissed dismissal) {
  Registry registry(store_);
  if (!registry.member(host)) return;
  if (dismissal.for_good) registry.erase_member(host);
  leave(lower(host));
  if (dismissal.for_good) departures_.erase(lower(host));
  outbox_.dismissals[lower(host)] = std::move(dismissal);
}

void Cluster::join(const std::string& agent, const std::string& address, Hello hello) {
  const std::optional<Time> expires = hello.lifetime ? std::optional(clock_() + *hello.lifetime) : std::nullopt;
  departures_.erase(agent);
  apply(event::HealthReported{hello.nodes, std::move(hello.fault)});
  apply(event::AgentJoined{{agent, std::move(hello.nodes), std::move(hello.hardware), std::move(hello.boot),
                            std::move(hello.home), address, expires},
                           std::move(hello.runs)});
}

void Cluster::leave(const std::string& agent) {
  // They were meant for what the agent knew on that link.
  outbox_.orders.erase(agent);
  if (agent.empty()) outbox_.ahead.clear();
  if (state_->agents.contains(agent)) departures_[agent] = std::chrono::steady_clock::now();
  apply(event::AgentLeft{agent});
}

Seconds Cluster::absence_of(const std::string& agent) const {
  const Instant* departure = find_in(departures_, agent);
  return std::chrono::floor<Seconds>(std::chrono::steady_clock::now() - (departure != nullptr ? *departure : started_));
}

void Cluster::set_stoppage(std::string reason) {
  needs_scheduling_ = needs_scheduling_ || (reason.empty() && !stoppage_.empty());
  stoppage_ = std::move(reason);
}

void Cluster::hear(const std::string& agent, const Message& message) {
  if (const auto* report = std::get_if<Report>(&message)) return take_report(agent, *report);
  const auto* speaker = find_in(state_->agents, agent);
  if (speaker == nullptr) return;
  if (const auto* readings = std::get_if<Readings>(&message)) return take_readings(agent, *readings);
  if (const auto* health = std::get_if<Health>(&message))
    return apply(event::HealthReported{(*speaker)->nodes, health->fault});
  const auto* progress = std::get_if<Progress>(&message);
  const Run* run = progress != nullptr ? find_in(state_->runs, progress->key) : nullptr;
  if (run == nullptr || !run->is_active_on(agent)) return;
  if (agent != run->agent())
    order(run->agent(), UsedElsewhere{run->key, agent, progress->usage.cpu_time(), progress->memory});
  apply(event::Progressed{progress->key, progress->session, progress->usage, progress->walltime, agent});
}

void Cluster::take_readings(const std::string& agent, const Readings& readings) {
  event::LoadReported report{state_->agents.at(agent)->nodes};
  for (const auto& [name, amount] : readings.load) report.load[name] = {amount};
  for (const auto& [host, values] : readings.sensed) {
    if (agent.empty() || same_host(host, agent) || is_listed_host(*state_, admin_hosts, agent))
      report.sensed[host] = sge::sensed_values(state_->site, values);
  }
  // What a sensor says of the server's machine holds for each node that it stands in for.
  if (auto own = report.sensed.extract(state_->site.server_name); own && agent.empty()) {
    for (const std::string& node : report.nodes) report.sensed[node].insert(own.mapped().begin(), own.mapped().end());
  }
  apply(std::move(report));
}

void Cluster::take_report(const std::string& agent, Report report) {
  if (const Job* job = state_->find_job(report.key.job)) {
    event::Ended ended{report.key, report.session, report.usage, std::move(report.outcome), report.ended};
    ended.agent = agent;
    personality_of(job->outline.dialect).judge(ended);
    if (ended.outcome.cause == Outcome::Cause::node_failed) ended.sequel = Sequel::requeue;
    if (ended.outcome.cause == Outcome::Cause::lost) ended.sequel = sequel_of_loss(*job);
    if (job->outline.interactive) ended.sequel = Sequel::finish;  // nobody would be there for a second run
    apply(std::move(ended));
  }
  order(agent, Forget{report.key});
}

void Cluster::schedule() {
  constexpr int starts_in_a_turn = 64;
  for (auto& [agent, report] : std::exchange(stillborn_, {})) take_report(agent, std::move(report));
  if (state_->suspensions_are_stale) tick();
  if (!std::exchange(needs_scheduling_, false) || !stoppage_.empty()) return;
  const Time now = clock_();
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
  const Time now = clock_();
  event::Tick tick;
  calendar_edge_.reset();
  const auto today = std::chrono::floor<std::chrono::days>(now + utc_offset_at(now));
  tick.midnight = today - utc_offset_at(now);
  tick.weekday = std::chrono::weekday(today).iso_encoding() - 1;
  if (!state_->site.policy.standing_reservations.empty()) calendar_edge_ = tick.midnight + std::chrono::days{1};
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
  for (const Reservation& reservation : state_->site.reservations) {
    if (reservation.end < some_day) next = std::min(reservation.end, next.value_or(never));
  }
  return next;
}

void Cluster::save_jobs() {
  for (const JobId id : std::exchange(unsaved_jobs_, {})) {
    if (const Job* job = state_->find_job(id)) store_.put(*job);
  }
}

Cluster::Outbox Cluster::commit() {
  save_jobs();
  const Time now = clock_();
  const Seconds history = history_duration(state_->site);
  if (store_.has_uncommitted() &&
      now - history_pruned_ > std::clamp<Seconds>(history / 10, Seconds{1}, std::chrono::hours{1})) {
    history_pruned_ = now;
    store_.forget_before(now - history);
  }
  // A crash costs fair share at most its last minute.
  if (stopping || (store_.has_uncommitted() && abs(now - use_saved_) > std::chrono::minutes{1})) {
    use_saved_ = now;
    store_.put_fact(stored::past_use, encode(state_->fair_share.saved(ranking_of(state_->site).memory, now)));
  }
  if (std::exchange(site_unsaved_, false)) store_.put(state_->site, state_->next_job);
  if (!outbox_.paperwork.records.empty()) store_.put_fact(stored::last_records, encode(outbox_.paperwork.records));
  if (!outbox_.ahead.empty()) send_ahead(std::exchange(outbox_.ahead, {}));
  store_.commit();
  return {std::exchange(outbox_.orders, {}), std::exchange(outbox_.dismissals, {}),
          std::exchange(outbox_.paperwork, {})};
}

Settings Cluster::last_records() { return store_.record<Settings>(stored::last_records).value_or(Settings{}); }

}  // namespace oneq
