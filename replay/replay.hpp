#pragma once

#include <functional>

#include "replay/trace.hpp"

namespace oneq {

struct Replayed {
  std::uint64_t number = 0;
  Seconds submitted{};
  Seconds start{};
  Seconds end{};
  std::uint64_t slots = 0;
  /// Less than from start to end if it was suspended.
  Seconds run_time{};

  [[nodiscard]] Seconds wait() const { return start - submitted; }
};

/// Runs a workload through the real core and scheduler, with every node up and every queue started. The scheduler
/// learns a run time only when the job ends. `on_progress` is given the part that is done.
std::vector<Replayed> replay(const Workload& workload, Skipped& skipped,
                             const std::function<void(double)>& on_progress);

}  // namespace oneq
