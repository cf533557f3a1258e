#pragma once

// What a queue does to a job that enters it: routing, defaults and limits.

#include "compat/submitting.hpp"

namespace oneq::pbs {

/// Puts a job into the queue, or into one that it routes to, and works out its demand there.
void enqueue(Command& command, Proposal& job, const Queue& queue);

/// Takes out the resources that a job has only by default.
Settings take_defaults(Description& description);

/// Works out the demand of a job that stays in its queue. It gets back those of its defaults that still suit it.
void reassess(Command& command, Proposal& job, const Settings& defaults);

/// A job that awaits this one's submission. A `before` dependency then belongs to that job.
struct Successor {
  JobId job{};
  std::optional<Dependency::On> on;
};

/// Sets the job's own dependencies from `-W depend`.
std::vector<Successor> read_dependencies(Command& command, Proposal& job);
void link_successors(Command& command, JobId id, const std::vector<Successor>& successors);
/// As `qstat -f` shows them.
std::string dependency_text(const Command& command, const Job& job);

}  // namespace oneq::pbs
