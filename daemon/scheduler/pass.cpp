#include "daemon/scheduler/scheduler.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

/// A job whose start is unknown keeps its place at once, but its hosts only after this: jobs that are submitted
/// together with it should not wait for what may be days.
constexpr Seconds grace{10};

void narrow(const std::vector<Alternative>& from, const std::vector<bool>& open, std::vector<Alternative>& to) {
  const auto is_open = [&](std::uint32_t place) { return open[place]; };
  std::size_t kept = 0;
  for (const Alternative& whole : from) {
    if (std::ranges::none_of(whole.places.front(), is_open)) continue;
    Alternative& part = kept < to.size() ? to[kept] : to.emplace_back();
    ++kept;
    part.environment = whole.environment;
    part.spread = whole.spread;
    part.pieces_per_host = whole.pieces_per_host;
    part.first_places = whole.first_places;
    part.places.resize(whole.places.size());
    for (std::size_t chunk = 0; chunk < whole.places.size(); ++chunk) {
      part.places[chunk].clear();
      std::ranges::copy_if(whole.places[chunk], std::back_inserter(part.places[chunk]), is_open);
    }
  }
  to.resize(kept);
}

}  // namespace

Scheduler::Pass::Pass(Scheduler& scheduler, Time now)
    : scheduler_(scheduler), state_(scheduler.state_), now_(now), ranker_(state_, now) {
  if (!state_.site.scheduling || state_.backlog.class_count() == 0) return;
  scheduler.refresh();
  const Layout& layout = state_.layout();
  const Ledger& ledger = state_.ledger();
  open_.resize(layout.instances.size());
  for (std::uint32_t place = 0; place < layout.instances.size(); ++place) {
    const Instance& instance = layout.instances[place];
    const Amount free = instance.host_slots - (instance.layer == 0 ? ledger.slots_of(instance.host).used : 0);
    if (free <= 0 || !state_.is_in_service(place)) continue;
    open_[place] = true;
    free_slots_ += free;
  }
  may_preempt_ = layout.has_preemption;
  if (!has_room()) return;
  for (const Reservation& reservation : state_.reservations()) {
    for (const Time edge : {reservation.start, reservation.end}) wake_by(edge);
  }
  number_ = ++scheduler.passes_;
  planner_.emplace(state_, *scheduler.timeline_, now);
  update_memos(state_, scheduler.shapes_);
  scheduler.shapes_.sweep();
  scheduler.first_in_line_.reset();
  for (Protection& protection : scheduler.protections_) protection.booking->in_force = false;
  begin(state_.reservations().empty() ? Phase::lead : Phase::reserved);
}

Scheduler::Pass::~Pass() {
  // If it ended early, whatever was protected before still has its claim to be.
  for (Protection& protection : scheduler_.protections_) {
    if (std::exchange(protection.booking->in_force, true) || !has_started_any_) continue;
    protection.is_stale = true;
  }
}

bool Scheduler::Pass::has_room() const { return free_slots_ > 0 || may_preempt_; }

void Scheduler::Pass::wake_by(Time time) {
  if (time > now_ && time < some_day) wake_at_ = std::min(time, wake_at_.value_or(time));
}

void Scheduler::Pass::begin(Phase phase) {
  Shapes& shapes = scheduler_.shapes_;
  const Ranking& ranking = ranking_of(state_.site);
  constexpr std::array flags{&Shape::may_lead, &Shape::may_lead, &Shape::may_ask, &Shape::may_backfill};
  const auto flag = flags.at(static_cast<std::size_t>(phase));
  phase_ = phase;
  candidates_left_ = 0;
  std::erase_if(followers_,
                [&](const auto& entry) { return phase != Phase::ask || !entry.second.first.shape->may_ask; });
  if (phase == Phase::backfill) {
    scheduler_.drop_protections([](const Protection& protection) { return !protection.booking->in_force; });
    if (std::exchange(scheduler_.loosenings_, state_.loosenings) != state_.loosenings) ++scheduler_.plan_version_;
  }
  shapes.for_each([&](Shape& shape) {
    if (phase <= Phase::lead) {
      shape.may_lead =
          shape.is_in_a_reservation == (phase == Phase::reserved) && shape.unplannable_at != state_.loosenings;
      shape.may_ask = shape.may_lead && shape.asks_for_protection && ranking.depth_on_request > 0;
      shape.may_backfill = shape.may_lead;
    } else if (phase == Phase::backfill) {
      const bool is_small = static_cast<Amount>(shape.least_slots) <= free_slots_ || shape.preempts;
      shape.may_backfill = shape.may_backfill && is_small && shape.failed_at != scheduler_.plan_version_;
    }
    if (shape.*flag) ++candidates_left_;
  });
  lineup_.reset();
  if (candidates_left_ == 0) return;
  lineup_.emplace(state_, shapes, ranker_, now_,
                  phase == Phase::backfill ? Ranker::Purpose::backfill : Ranker::Purpose::lead, flag);
}

std::optional<std::pair<Candidate, Rank>> Scheduler::Pass::best_untried() {
  if (!lineup_ || candidates_left_ == 0) return std::nullopt;
  std::optional<std::pair<Candidate, Rank>> best;
  while ((best = lineup_->best()) && passed_over_.contains(&best->first.job_class())) lineup_->skip();
  return best;
}

std::optional<Candidate> Scheduler::Pass::choose() {
  const std::optional<std::pair<Candidate, Rank>> best = best_untried();
  if (!best || phase_ > Phase::lead) return best ? std::optional(best->first) : std::nullopt;
  for (const Protection& protection : scheduler_.protections_) {
    const LiveJob* live = find_in(state_.jobs, protection.job);
    if (live == nullptr || !live->ticket || protection.booking->in_force) continue;
    const auto& entry = *live->ticket->job_class;
    if (entry.second.head().id != protection.job || passed_over_.contains(&entry.second)) continue;
    const Candidate kept(entry);
    const Rank own = ranker_.own_rank(kept.demand(), kept.head(), Ranker::Purpose::lead);
    if (kept.shape->may_lead && ranker_.keeps_protection(kept.job_class(), protection.plan.start) &&
        std::tie(own.queue, own.own) <= std::tie(best->second.queue, best->second.own)) {
      return kept;
    }
  }
  return best->first;
}

const Alternatives& Scheduler::Pass::open_part_of(Habitat& habitat) {
  if (std::exchange(habitat.open_in_pass, number_) != number_) {
    habitat.open.choice.rank = habitat.alternatives.choice.rank;
    narrow(habitat.alternatives.sets, open_, habitat.open.sets);
    narrow(habitat.alternatives.unconfined, open_, habitat.open.unconfined);
  }
  return habitat.open;
}

std::optional<Allocation> Scheduler::Pass::try_now(const Candidate& candidate, bool& is_personal) {
  Shape& shape = *candidate.shape;
  const std::optional<Time> lapses = planner_->lapse(candidate.demand(), shape, candidate.head().ready_since);
  const bool lapsed = lapses && *lapses <= now_;
  Trial trial{.state = state_,
              .demand = candidate.demand(),
              .timeline = &*scheduler_.timeline_,
              .window = shape.window_from(now_, true)};
  std::optional<Allocation> allocation;
  if (static_cast<Amount>(shape.least_slots) <= free_slots_)
    allocation = planner_->fit(trial, shape, planner_->in_order(open_part_of(*shape.habitat), lapsed));
  trial.preempts = !allocation && shape.preempts;
  if (trial.preempts) allocation = planner_->fit(trial, shape, planner_->in_order(shape.habitat->alternatives, lapsed));
  if (allocation) return allocation;
  if (lapses) wake_by(*lapses);
  // Another class of the shape may have waited longer, or have an owner with other limits.
  is_personal = trial.was_personal || (lapses && !lapsed);
  const bool was_protected = std::ranges::count(scheduler_.protections_, candidate.head().id, &Protection::job) > 0;
  if (trial.blocker != nullptr && trial.was_personal && !was_protected)
    candidate.memo() = {candidate.memo().generation, candidate.memo().shape, trial.blocker, trial.blocker->used};
  return std::nullopt;
}

bool Scheduler::Pass::protect(const Candidate& candidate, const JobClass::Member& job) {
  std::vector<Protection>& all = scheduler_.protections_;
  const auto old = std::ranges::find(all, job.id, &Protection::job);
  Protection fresh{.job = job.id, .planned_at = state_.loosenings};
  const bool is_intact = old != all.end() && !old->is_stale && !has_started_any_ && !has_replanned_;
  if (is_intact && old->planned_at == state_.loosenings && old->plan.start > now_) return old->booking->in_force = true;

  if (!planner_->could_ever_start(candidate.demand(), *candidate.shape)) return false;
  std::optional<Plan> plan = planner_->earliest(candidate.demand(), *candidate.shape, job.ready_since);
  if (!plan && old != all.end() && old->plan.start == some_day) {
    // Hosts drain only if they are stayed with, and for ever longer, in case one has a job that never ends.
    if (now_ < old->reconsider_at) return old->booking->in_force = true;
    fresh.patience = 2 * old->patience;
  }
  if (!plan) plan = planner_->eventual(candidate.demand(), *candidate.shape, job.ready_since);
  fresh.reconsider_at = now_ + fresh.patience;
  if (plan && plan->start == some_day && now_ < job.ready_since + grace) {
    plan->allocation = {};
    fresh.reconsider_at = job.ready_since + grace;
  }
  const bool is_same = plan && old != all.end() && old->plan.start == plan->start &&
                       old->plan.allocation.shares == plan->allocation.shares;
  if (is_same) {
    fresh.plan = std::move(*plan);
    fresh.booking = old->booking;
    return (*old = std::move(fresh)).booking->in_force = true;
  }
  scheduler_.drop_protections([&](const Protection& protection) { return protection.job == job.id; });
  if (!plan) return false;
  has_replanned_ = true;
  fresh.plan = std::move(*plan);
  fresh.booking = &scheduler_.book(*scheduler_.timeline_, candidate.demand(), *candidate.shape, job.id, fresh.plan);
  all.push_back(std::move(fresh));
  return true;
}

/// Each reservation that has begun has a line of its own, which holds up nobody outside it.
void Scheduler::Pass::protect_in_reservation(const Candidate& candidate) {
  const std::string& name = candidate.demand().reservation;
  const auto has_begun = [&](const Reservation& each) {
    return each.name == name && each.start <= now_ && now_ < each.end;
  };
  if (!contains(reservations_with_a_leader_, name) && std::ranges::any_of(state_.reservations(), has_begun) &&
      protect(candidate, candidate.head())) {
    reservations_with_a_leader_.push_back(name);
  }
}

bool Scheduler::Pass::protect_follower() {
  if (followers_.empty() || followers_left_ == 0) return false;
  if (const auto best = best_untried(); best && best->second < followers_.begin()->first) return false;
  --followers_left_;
  const auto [candidate, job] = followers_.extract(followers_.begin()).mapped();
  if (protect(candidate, *job)) count_protection(candidate, job);
  return true;
}

void Scheduler::Pass::count_protection(const Candidate& candidate, Member job) {
  const Ranking& ranking = ranking_of(state_.site);
  const bool is_the_last =
      phase_ == Phase::lead ? ++protected_ >= ranking.depth : ++protected_on_request_ >= ranking.depth_on_request;
  if (++job != candidate.job_class().members.end() && (!is_the_last || candidate.shape->may_ask))
    followers_.try_emplace(ranker_.place_of(state_.jobs.at(job->id)).rank, candidate, job);
  if (is_the_last) begin(phase_ == Phase::lead ? Phase::ask : Phase::backfill);
}

void Scheduler::Pass::turn_down(const Candidate& candidate, bool is_personal) {
  const Ranking& ranking = ranking_of(state_.site);
  Shape& shape = *candidate.shape;
  const auto rule_out = [&](bool Shape::*flag, Phase its_phase) {
    if (std::exchange(shape.*flag, false) && phase_ == its_phase) --candidates_left_;
  };
  if (is_personal || phase_ != Phase::backfill) passed_over_.insert(&candidate.job_class());
  if (!is_personal) rule_out(&Shape::may_backfill, Phase::backfill);
  if (phase_ == Phase::backfill && !is_personal) shape.failed_at = scheduler_.plan_version_;
  // A job that only a limit holds back would keep its hosts idle for nothing.
  if (phase_ == Phase::backfill || candidate.memo().is_blocked()) return;
  if (phase_ == Phase::reserved) {
    if (!is_personal) rule_out(&Shape::may_lead, Phase::reserved);
    return protect_in_reservation(candidate);
  }

  const bool is_protected = (phase_ == Phase::lead && ranking.depth == 0) || protect(candidate, candidate.head());
  if (!is_protected) {
    if (is_personal) return;
    if (protected_ + protected_on_request_ == 0) shape.unplannable_at = state_.loosenings;
    rule_out(&Shape::may_lead, Phase::lead);
    return rule_out(&Shape::may_ask, Phase::ask);
  }
  if (phase_ == Phase::lead && !ranking.backfills) {
    scheduler_.first_in_line_ = candidate.head().id;
    phase_ = Phase::over;
  } else {
    count_protection(candidate, candidate.job_class().members.begin());
  }
}

std::optional<event::Start> Scheduler::Pass::next() {
  if (!has_room() || phase_ == Phase::over) return std::nullopt;
  if (lineup_) lineup_->readmit(scheduler_.shapes_);
  while (phase_ != Phase::over) {
    if (protect_follower()) continue;
    const std::optional<Candidate> candidate = choose();
    if (!candidate) {
      if (phase_ == Phase::lead)
        scheduler_.drop_protections([](const Protection& each) { return !each.booking->in_force; });
      if (phase_ == Phase::reserved || phase_ == Phase::ask) {
        begin(phase_ == Phase::ask ? Phase::backfill : Phase::lead);
      } else {
        phase_ = Phase::over;
      }
      continue;
    }
    bool is_personal = false;
    std::optional<Allocation> allocation = try_now(*candidate, is_personal);
    if (!allocation) {
      turn_down(*candidate, is_personal);
      continue;
    }
    const JobId id = candidate->head().id;
    choose_slots(state_, candidate->demand(), *allocation);
    allocation->reservation = reservation_entered(state_, *allocation, candidate->shape->window_from(now_, true));
    free_slots_ -= may_preempt_ || state_.layout().can_suspend ? 0 : static_cast<Amount>(allocation->slots());
    has_started_any_ = has_started_any_ || phase_ != Phase::backfill;
    scheduler_.drop_protections([&](const Protection& protection) { return protection.job == id; });
    lineup_->withdraw_claimant_of(candidate->demand());
    return event::Start{id, state_.jobs.at(id).ready.front(), std::move(*allocation)};
  }
  return std::nullopt;
}

}  // namespace oneq
