#pragma once

#include "compat/jobs.hpp"

namespace oneq::native {

struct NamedTasks {
  /// As `find_job` gives it.
  std::shared_ptr<const Job> job;
  IndexSet tasks;
};

/// From any dialect's way to write an id: `7`, `7.head`, `7[].head`, `7[3]`, `7.3`, `7.1-9:2`.
/// Refuses one that the caller cannot see.
NamedTasks named_tasks(Command& command, const std::string& text);

/// For a job that a command has seen before.
std::shared_ptr<const Job> known_job(Command& command, JobId id);

/// Empty if the task has never started, or has only been sent back to start again.
std::optional<Run> final_run(Backend& backend, const Job& job, Index task);

}  // namespace oneq::native
