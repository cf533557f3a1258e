#pragma once

#include <functional>

#include "daemon/core/events.hpp"
#include "daemon/scheduler/lineup.hpp"
#include "daemon/scheduler/planner.hpp"

namespace oneq {

/// Why a demand does not start, as facts for someone else to put into words.
struct Diagnosis {
  /// Whether it would start on an idle cluster with every node up. If not, the obstacles are those met there.
  bool possible = false;
  bool fits_now = false;
  /// The sets that it must stay within one of; empty if it is not confined.
  Names sets;
  std::optional<Time> lapses;
  /// The alternatives that were tried.
  std::vector<const Alternative*> tried;
  std::vector<Obstacle> obstacles;
  /// A job that goes first, where the site allows no backfill.
  std::optional<JobId> behind;
  std::shared_ptr<Shape> shape;

  [[nodiscard]] bool is_held_by_rule() const {
    return !fits_now && std::ranges::any_of(obstacles, [](const Obstacle& each) {
      return each.charge.meter.kind == Meter::Kind::rule;
    });
  }
};

/// What would happen if every job ran for its walltime and no other came.
struct Forecast {
  /// Of each job's next task.
  std::map<JobId, Plan> plans;
  /// False if the queue is longer than was looked at; the rest start later than `horizon`, unless they fill a gap.
  bool is_complete = true;
  Time horizon{};
  std::size_t most_tasks = 0;
};

/// Decides what starts where. It reads the state and nothing else. Beyond what follows from that, it remembers only
/// which jobs it has protected.
class Scheduler {
 public:
  explicit Scheduler(const State& state) : state_(state), shapes_(state) {}

  /// One sweep over the waiting jobs. The best start until one does not fit; that one's start is protected; and then
  /// the rest may fill the gaps. Jobs in reservations come before all that. The caller applies each start before asking
  /// for the next.
  class Pass {
   public:
    Pass(Scheduler& scheduler, Time now);
    Pass(const Pass&) = delete;
    ~Pass();

    std::optional<event::Start> next();
    /// When a job that it left waiting could start although nothing else has changed.
    [[nodiscard]] std::optional<Time> wake_at() const { return wake_at_; }

   private:
    enum class Phase { reserved, lead, ask, backfill, over };

    void begin(Phase phase);
    [[nodiscard]] bool has_room() const;
    std::optional<std::pair<Candidate, Rank>> best_untried();
    std::optional<Candidate> choose();
    std::optional<Allocation> try_now(const Candidate& candidate, bool& is_personal);
    void turn_down(const Candidate& candidate, bool is_personal);
    using Member = std::set<JobClass::Member>::const_iterator;
    bool protect(const Candidate& candidate, const JobClass::Member& job);
    void protect_in_reservation(const Candidate& candidate);
    bool protect_follower();
    void count_protection(const Candidate& candidate, Member job);
    const Alternatives& open_part_of(Habitat& habitat);
    void wake_by(Time time);

    Scheduler& scheduler_;
    const State& state_;
    Time now_;
    Ranker ranker_;
    std::optional<Planner> planner_;
    Phase phase_ = Phase::over;
    std::optional<Lineup> lineup_;
    std::uint64_t number_ = 0;
    /// The places on hosts that had a free slot when the pass began.
    std::vector<bool> open_;
    Amount free_slots_ = 0;
    std::size_t candidates_left_ = 0;
    bool may_preempt_ = false;
    /// Whether a job has started that was not checked against every protection.
    bool has_started_any_ = false;
    std::uint32_t protected_ = 0;
    std::uint32_t protected_on_request_ = 0;
    /// Classes that have had their turn, though others of their shape have not.
    std::set<const JobClass*> passed_over_;
    /// The jobs that stand next behind a protected one in its class.
    std::map<Rank, std::pair<Candidate, Member>> followers_;
    /// Each costs a plan at every change, and one long row of equal jobs would take any depth.
    std::uint32_t followers_left_ = 32;
    Names reservations_with_a_leader_;
    bool has_replanned_ = false;
    std::optional<Time> wake_at_;
  };

  /// Where a demand that has been ready since `since` would go now. What is kept for the job `own` is not in its way.
  std::optional<Allocation> allocate(const Demand& demand, Time since, Time now, Conditions conditions, JobId own = {});
  /// Where a reservation would go, and otherwise what is in its way. Running jobs count, and waiting ones do not.
  std::optional<Allocation> allocate_between(const Demand& demand, Time start, Time end, Time now,
                                             std::vector<Obstacle>& obstacles);
  bool could_ever_start(const Demand& demand);
  /// Its pointers last until the state changes.
  Diagnosis diagnose(const Demand& demand, Time since, Time now);
  const Forecast& forecast(Time now);
  /// The start that is protected for a job, if one is.
  [[nodiscard]] const Plan* protected_plan(JobId id);
  /// The job that all others wait for, where the site allows no backfill.
  [[nodiscard]] std::optional<JobId> first_in_line() const { return first_in_line_; }
  /// With the reservations and the protected jobs in it.
  const Timeline& timeline();

 private:
  struct Protection {
    JobId job{};
    Plan plan;
    Booking* booking = nullptr;
    /// The state's `loosenings` when it was planned.
    std::uint64_t planned_at = 0;
    /// Something has happened since that it did not allow for.
    bool is_stale = false;
    /// For a start that is unknown: when other hosts may be chosen, and how long they are then stayed with.
    Time reconsider_at{};
    Seconds patience{5};
  };

  void refresh();
  void drop_protections(const std::function<bool(const Protection&)>& is_dropped);
  Booking& book(Timeline& timeline, const Demand& demand, const Shape& shape, JobId job, const Plan& plan) const;

  const State& state_;
  Shapes shapes_;
  std::optional<Timeline> timeline_;
  /// The best first.
  std::vector<Protection> protections_;
  /// Changes whenever a job that could not fill a gap might now.
  std::uint64_t plan_version_ = 0;
  std::uint64_t loosenings_ = 0;
  std::uint64_t passes_ = 0;
  std::optional<JobId> first_in_line_;
  Forecast forecast_;
  std::optional<std::pair<std::uint64_t, Seconds>> forecast_for_;
};

}  // namespace oneq
