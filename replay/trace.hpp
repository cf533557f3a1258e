// The Standard Workload Format of the Parallel Workloads Archive.
#pragma once

#include "model/workload.hpp"

namespace oneq {

/// How many jobs were left out, by the reason.
using Skipped = ByName<std::uint64_t>;

/// Adds the jobs of a file, which may be compressed with gzip.
void read_trace(const std::string& path, Workload& workload, Skipped& skipped);

/// Moves each user's jobs on by a whole number of weeks, round the end of the workload to its start.
void shuffle_weeks(Workload& workload, unsigned seed);

}  // namespace oneq
