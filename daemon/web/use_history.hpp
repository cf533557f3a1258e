#pragma once

#include <deque>

#include "daemon/web/census.hpp"

namespace oneq {

/// The use of slots over the last day, in memory.
class UseHistory {
 public:
  /// It is taken to last until the next.
  void note(Time time, Occupancy slots);
  /// When it begins.
  [[nodiscard]] Time start() const { return samples_.front().first; }
  /// The mean of each of `count` equal periods, none of them before the start.
  [[nodiscard]] std::vector<Occupancy> means(Time from, Time to, std::size_t count) const;

 private:
  std::deque<std::pair<Time, Occupancy>> samples_;
};

}  // namespace oneq
