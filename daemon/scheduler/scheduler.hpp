#pragma once

#include <queue>

#include "daemon/core/events.hpp"
#include "daemon/scheduler/placement.hpp"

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

  [[nodiscard]] bool is_held_by_rule() const {
    return !fits_now && std::ranges::any_of(obstacles, [](const Obstacle& each) {
      return each.charge.meter.kind == Meter::Kind::rule;
    });
  }
};

/// Decides what starts where. It reads the state and nothing else, and remembers only what follows from that.
class Scheduler {
 public:
  explicit Scheduler(const State& state) : state_(state) {}

  /// One sweep over the waiting jobs, best first. The caller applies each start before asking for the next.
  class Pass {
   public:
    Pass(Scheduler& scheduler, Time now);
    std::optional<event::Start> next();
    /// When a job that it left waiting could start although nothing else has changed.
    [[nodiscard]] std::optional<Time> wake_at() const { return wake_at_; }

   private:
    void enqueue(const Demand& demand, const std::pair<std::uint64_t, JobId>& first);

    Scheduler& scheduler_;
    Time now_;
    /// The first job of each class: its queue's priority and its own, both negated, its order and its id.
    using Head = std::tuple<int, int, std::uint64_t, JobId>;
    std::priority_queue<Head, std::vector<Head>, std::greater<>> heads_;
    std::optional<JobId> last_started_;
    std::optional<Time> wake_at_;
  };

  /// Where a demand that has been ready since `since` would go now.
  std::optional<Allocation> allocate(const Demand& demand, Time since, Time now, Conditions conditions);
  bool could_ever_start(const Demand& demand);
  /// Its pointers last until the next call.
  Diagnosis diagnose(const Demand& demand, Time since, Time now);

 private:
  struct Known {
    Alternatives alternatives;
    bool some_set_could_fit = false;
    std::optional<bool> possible;
  };

  Known& known(const Demand& demand);
  /// When the set choice stops binding; absent if it never does.
  static std::optional<Time> lapse(const Known& known, Time since);
  [[nodiscard]] std::vector<const Alternative*> in_order(const Known& known, bool lapsed) const;

  const State& state_;
  std::map<Demand, Known> known_;
  std::uint64_t revision_ = 0;
};

}  // namespace oneq
