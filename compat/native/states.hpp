// The one word for a node's or a job's state, in oneq's own terms.
#pragma once

#include "daemon/core/state.hpp"

namespace oneq::native {

inline constexpr std::array<std::string_view, 6> node_states{"idle", "busy", "full", "draining", "offline", "down"};
/// In the order of `TaskState`.
inline constexpr std::array<std::string_view, 7> live_job_states{"queued",  "held",      "deferred", "error",
                                                                 "running", "suspended", "stopping"};

std::string_view state_of(const Machine& machine);
std::string_view state_of(const State& state, const Job& job, Time now);

}  // namespace oneq::native
