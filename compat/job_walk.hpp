#pragma once

// Going through the jobs for a listing, a slice at a time. Whatever changes jobs does not: it has to be done whole,
// even if nobody reads its output, and before the scheduler acts on a part of it.

#include "compat/command.hpp"

namespace oneq {

inline constexpr std::size_t jobs_in_a_slice = 2000;

using OnJob = std::function<void(Command&, const Job&)>;
/// For a listing with a line for each task. A large array comes in several parts, lowest first.
using OnTasks = std::function<void(Command&, const Job&, const IndexSet& tasks)>;

/// Visits the live jobs that the caller may see, and those that finished since a given time, in the order of their ids.
void for_each_job(Command& command, std::optional<Time> finished_since, OnJob visit);
void for_each_part(Command& command, std::optional<Time> finished_since, OnTasks visit);

/// A step that goes through one job's tasks.
Command::Step parts_of(JobId id, OnTasks visit);

}  // namespace oneq
