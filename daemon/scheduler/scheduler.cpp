#include "daemon/scheduler/scheduler.hpp"

#include <cmath>

#include "model/names.hpp"

namespace oneq {

namespace {

/// Some protections are not in force while this lasts.
template <class Protections>
class Lifted {
 public:
  Lifted(Protections& all, const auto& is_lifted) : all_(all) {
    for (auto& protection : all_) protection.booking->in_force = !is_lifted(protection.job);
  }
  Lifted(const Lifted&) = delete;
  ~Lifted() {
    for (auto& protection : all_) protection.booking->in_force = true;
  }

 private:
  Protections& all_;
};

}  // namespace

void Scheduler::refresh() {
  if (shapes_.refresh()) {
    timeline_.emplace(state_);
    ++plan_version_;
    // Who was protected is remembered, and on which hosts if these are all still there.
    std::erase_if(protections_, [&](const Protection& protection) {
      const Job* job = state_.find_job(protection.job);
      return job == nullptr || std::ranges::any_of(protection.plan.allocation.shares, [&](const Share& share) {
               const Machine* machine = find_in(state_.machines, share.node);
               return machine == nullptr || !machine->up() || machine->node.offline ||
                      share.chunk >= job->demand->request.chunks.size();
             });
    });
    for (Protection& protection : protections_) {
      const Demand& demand = *state_.find_job(protection.job)->demand;
      protection.booking = &book(*timeline_, demand, *shapes_.of(demand), protection.job, protection.plan);
      protection.is_stale = true;
    }
  }
  drop_protections([&](const Protection& protection) {
    const LiveJob* live = find_in(state_.jobs, protection.job);
    return live == nullptr || !live->ticket;
  });
}

void Scheduler::drop_protections(const std::function<bool(const Protection&)>& is_dropped) {
  std::erase_if(protections_, [&](const Protection& protection) {
    if (!is_dropped(protection)) return false;
    timeline_->cancel(*protection.booking);
    ++plan_version_;
    return true;
  });
}

Booking& Scheduler::book(Timeline& timeline, const Demand& demand, const Shape& shape, JobId job,
                         const Plan& plan) const {
  Tab tab(state_.layout(), demand, plan.allocation);
  return timeline.book(plan.start, shape.window_from(plan.start, false).until, job, demand.reservation, std::move(tab));
}

const Timeline& Scheduler::timeline() {
  refresh();
  return *timeline_;
}

const Plan* Scheduler::protected_plan(JobId id) {
  refresh();
  const auto found = std::ranges::find(protections_, id, &Protection::job);
  return found != protections_.end() && !found->plan.allocation.shares.empty() ? &found->plan : nullptr;
}

std::optional<Allocation> Scheduler::allocate(const Demand& demand, Time since, Time now, Conditions conditions,
                                              JobId own) {
  const Planner planner(state_, timeline(), now);
  const std::shared_ptr<Shape> shape = shapes_.of(demand);
  const std::optional<Time> lapses = planner.lapse(demand, *shape, since);
  Trial trial{state_, demand, conditions, conditions == Conditions::present ? &*timeline_ : nullptr,
              shape->window_from(now, true)};
  const Lifted lifted(protections_, [&](JobId job) { return job == own; });
  std::optional<Allocation> allocation =
      planner.fit(trial, *shape, planner.in_order(shape->habitat->alternatives, lapses && *lapses <= now));
  if (!allocation) return std::nullopt;
  choose_slots(state_, demand, *allocation);
  allocation->reservation = reservation_entered(state_, *allocation, trial.window);
  return allocation;
}

std::optional<Allocation> Scheduler::allocate_between(const Demand& demand, Time start, Time end, Time now,
                                                      std::vector<Obstacle>& obstacles) {
  const Planner planner(state_, timeline(), now);
  const std::shared_ptr<Shape> shape = shapes_.of(demand);
  const Lifted lifted(protections_, [](JobId /*job*/) { return true; });
  std::optional<Allocation> allocation;
  // A queue that is stopped may be open by then, but one that is open now is the better bet.
  for (const Conditions conditions : {Conditions::present, Conditions::forced}) {
    Trial trial{.state = state_,
                .demand = demand,
                .conditions = conditions,
                .timeline = &*timeline_,
                .window = {std::max(start, now), end, start <= now},
                .obstacles = conditions == Conditions::forced ? &obstacles : nullptr};
    for (const Alternative* alternative : planner.in_order(shape->habitat->alternatives, true)) {
      if (!allocation) allocation = place(trial, *alternative);
    }
  }
  return allocation;
}

bool Scheduler::could_ever_start(const Demand& demand) {
  const Planner planner(state_, timeline(), {});
  shapes_.sweep();
  return planner.could_ever_start(demand, *shapes_.of(demand));
}

Diagnosis Scheduler::diagnose(const Demand& demand, Time since, Time now) {
  Diagnosis diagnosis{.possible = could_ever_start(demand), .shape = shapes_.of(demand)};
  const Planner planner(state_, *timeline_, now);
  const Alternatives& alternatives = diagnosis.shape->habitat->alternatives;
  const std::optional<Time> lapses = planner.lapse(demand, *diagnosis.shape, since);
  if (lapses && *lapses <= now) {
    for (const Alternative& whole : alternatives.unconfined) diagnosis.tried.push_back(&whole);
  } else {
    diagnosis.tried = planner.in_order(alternatives, false);
    diagnosis.lapses = lapses;
    for (const Alternative& set : alternatives.sets) diagnosis.sets.push_back(set.name);
    std::ranges::sort(diagnosis.sets);
    diagnosis.sets.erase(std::unique(diagnosis.sets.begin(), diagnosis.sets.end()), diagnosis.sets.end());
  }
  // What is kept for a job of its own class is not in its way.
  const Lifted lifted(protections_, [&](JobId job) { return *state_.find_job(job)->demand == demand; });
  Trial trial{.state = state_,
              .demand = demand,
              .conditions = diagnosis.possible ? Conditions::present : Conditions::ideal,
              .timeline = diagnosis.possible ? &*timeline_ : nullptr,
              .window = diagnosis.shape->window_from(now, true),
              .obstacles = &diagnosis.obstacles};
  for (const Alternative* alternative : diagnosis.tried)
    diagnosis.fits_now = place(trial, *alternative) || diagnosis.fits_now;
  if (diagnosis.fits_now) diagnosis.behind = first_in_line_;
  return diagnosis;
}

const Forecast& Scheduler::forecast(Time now) {
  refresh();
  // The work grows with the hosts and with the square of the tasks, and all else waits for it.
  const auto hosts = static_cast<double>(std::max<std::size_t>(state_.layout().hosts.size(), 250));
  const auto most_tasks = static_cast<std::size_t>(200 * std::sqrt(250 / hosts));
  const std::pair moment(state_.changes, std::chrono::floor<Seconds>(now.time_since_epoch()) / 10);
  if (std::exchange(forecast_for_, moment) == moment) return forecast_;
  forecast_ = {.horizon = now, .most_tasks = most_tasks};
  Timeline future(state_);
  const Ranker ranker(state_, now);
  update_memos(state_, shapes_);
  shapes_.for_each([](Shape& shape) { shape.may_lead = true; });

  struct Task {
    Candidate candidate;
    const JobClass::Member* job;
    bool is_protected;
  };
  std::vector<std::pair<LinePlace, Task>> tasks;
  Lineup lineup(state_, shapes_, ranker, now, Ranker::Purpose::lead, &Shape::may_lead);
  for (std::size_t classes = 0; const auto best = lineup.best(); lineup.skip()) {
    if (++classes > most_tasks) forecast_.is_complete = false;
    if (classes > most_tasks) break;
    const std::set<JobClass::Member>& members = best->first.job_class().members;
    std::size_t room = most_tasks;
    for (auto job = members.begin(); job != members.end() && room > 0; ++job) {
      const LiveJob& live = state_.jobs.at(job->id);
      bool is_protected = std::ranges::count(protections_, job->id, &Protection::job) > 0;
      for (auto left = live.ready.size(); left > 0 && room > 0; --left, --room)
        tasks.emplace_back(ranker.place_of(live, most_tasks - room),
                           Task{best->first, &*job, std::exchange(is_protected, false)});
    }
  }
  sort_into_line(tasks);
  std::ranges::stable_partition(tasks, [](const auto& task) { return task.second.is_protected; });
  forecast_.is_complete = forecast_.is_complete && tasks.size() < most_tasks;
  tasks.resize(std::min(tasks.size(), most_tasks));
  Time last_outside_reservations = now;
  for (const auto& [place, task] : tasks) {
    const Demand& demand = task.candidate.demand();
    Shape& shape = *task.candidate.shape;
    const bool keeps_its_turn = !ranking_of(state_.site).backfills && demand.reservation.empty();
    const Planner planner(state_, future, keeps_its_turn ? last_outside_reservations - Milliseconds{1} : now);
    std::optional<Plan> plan = planner.earliest(demand, shape, task.job->ready_since);
    if (!plan) plan = planner.eventual(demand, shape, task.job->ready_since);
    if (!plan) continue;
    book(future, demand, shape, task.job->id, *plan);
    if (keeps_its_turn) last_outside_reservations = plan->start;
    forecast_.horizon = std::max(forecast_.horizon, plan->start);
    forecast_.plans.try_emplace(task.job->id, std::move(*plan));
  }
  return forecast_;
}

}  // namespace oneq
