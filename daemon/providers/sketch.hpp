#pragma once

#include "daemon/scheduler/scheduler.hpp"
#include "model/provider.hpp"

namespace oneq {

/// A copy of part of the cluster with imaginary nodes added, on which to ask the real scheduler what it would do.
class Sketch {
 public:
  /// The site is the real one. `part` has the nodes, jobs and runs to take over.
  Sketch(const State& real, Snapshot part, Time now);

  /// Adds new nodes of a provider's, which jobs try after those added before. Returns their names.
  Names imagine(const Provider& provider, std::uint32_t count);

  State state;
  Scheduler scheduler{state};

 private:
  const State& real_;
  Time now_;
  std::uint64_t imagined_ = 0;
};

/// How long a job could run on a node that has just come; absent if there is no known end.
std::optional<Seconds> usable_lifetime(const Provider& provider);

}  // namespace oneq
