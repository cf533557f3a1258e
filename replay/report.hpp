#pragma once

#include "replay/replay.hpp"

namespace oneq {

// Each is for at least one job, on a machine of `slots`.
std::string summary_of(const std::vector<Replayed>& jobs, std::uint64_t slots);
std::string schedule_as_csv(const std::vector<Replayed>& jobs);
/// Utilisation and the queue's length over time, and the waits by the jobs' widths.
std::string plot_as_svg(const std::vector<Replayed>& jobs, std::uint64_t slots);

}  // namespace oneq
