// PBS Pro's limits on what users, groups and projects may run and queue.
#pragma once

#include "compat/command.hpp"

namespace oneq::pbs {

/// `max_run`, or with a resource `max_run_res`, as rules. `queue` is empty for the server's.
std::vector<RuleSet> run_limit_rules(const Site& site, const std::string& queue, const std::string& resource,
                                     std::string_view text);

/// Refuses a job that would pass `max_queued` or `queued_jobs_threshold`, or Torque's `max_queuable` and
/// `max_user_queuable`.
void check_room(const Command& command, const Queue& queue, const Proposal& job);

}  // namespace oneq::pbs
