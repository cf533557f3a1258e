#pragma once

#include "daemon/scheduler/placement.hpp"
#include "daemon/scheduler/shapes.hpp"

namespace oneq {

struct Plan {
  /// `some_day` if it waits for jobs that state no walltime.
  Time start{};
  Allocation allocation;
};

/// Fits demands into a timeline, now or later.
class Planner {
 public:
  Planner(const State& state, const Timeline& timeline, Time now) : state_(state), timeline_(timeline), now_(now) {}

  /// When the set choice of a job that has been ready since then stops binding; absent if it never does.
  std::optional<Time> lapse(const Demand& demand, Shape& shape, Time since) const;
  bool could_ever_start(const Demand& demand, Shape& shape) const;
  /// The sets among `alternatives` in the order in which they are tried, and once the choice has lapsed, the rest.
  [[nodiscard]] std::vector<const Alternative*> in_order(const Alternatives& alternatives, bool lapsed) const;

  /// False if there are too few slots or too little memory, by a quick count. Without a window, on idle hosts.
  [[nodiscard]] bool may_fit(const Shape& shape, const Alternative& alternative, const Window* window) const;
  /// Without slot numbers.
  std::optional<Allocation> fit(Trial& trial, const Shape& shape, const std::vector<const Alternative*>& order) const;
  /// The earliest start after now at which the least that it asks for fits, unless that is not before `some_day`.
  std::optional<Plan> earliest(const Demand& asked, Shape& shape, Time since) const;
  /// On the hosts that seem likely to be free soonest.
  std::optional<Plan> eventual(const Demand& asked, Shape& shape, Time since) const;

 private:
  [[nodiscard]] std::optional<Plan> earliest_among(const Demand& demand, const Shape& shape, bool lapsed) const;
  [[nodiscard]] Time earliest_by_count(const Shape& shape, const Alternative& alternative, Time no_later_than) const;
  std::optional<Plan> fit_at(const Demand& demand, const Shape& shape, const std::vector<const Alternative*>& order,
                             Time start) const;
  [[nodiscard]] std::vector<Time> edges_after(Time time) const;

  const State& state_;
  const Timeline& timeline_;
  Time now_;
};

}  // namespace oneq
