// When a waiting job will start, and what would start sooner. This costs more than a reason, so listings leave it out.
#pragma once

#include "compat/command.hpp"

namespace oneq {

/// Of its next task, if every job runs for its walltime and no other comes. Empty if that cannot be told.
std::optional<Time> expected_start(Backend& backend, const Job& job, Time now);

/// The reasons why a job waits, the jobs that it waits for, its expected start, and the nearest request that would
/// start now.
Names waiting_story(Command& command, const Job& job, std::optional<Index> task);

}  // namespace oneq
