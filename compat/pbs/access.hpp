#pragma once

// Whose jobs the server and its queues take, from where, and of what kinds.

#include "compat/submitting.hpp"

namespace oneq::pbs {

/// From an attribute that switches a list on, and the list.
AccessList switched_list(const std::string& flag, const std::string& entries);

void check_access(const Command& command, const Queue& queue, const Proposal& job);
void check_kind(const Queue& queue, const Description& description);
void check_server_access(const Site& site, const std::string& user, const std::string& origin);
/// For a job that goes to any queue: keeps it out of those that take no jobs of its kind or from its host, and refuses
/// it if that leaves none.
void avoid_closed_queues(Command& command, Proposal& job);

/// Which of the types that a queue can disallow a job is of.
ByName<bool> job_kinds(const Description& description);

}  // namespace oneq::pbs
