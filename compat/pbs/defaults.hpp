#pragma once

// What the server fills in and bounds, whichever queue a job goes to.

#include "compat/command.hpp"

namespace oneq::pbs {

/// What `default_qsub_arguments` says. Refuses flags that only the submitting command could act on.
Description default_description(const std::string& arguments);
void add_default_arguments(const Site& site, Description& description);

void name_output_files(const Site& site, Description& description, JobId id);

/// Refuses an array that is too large, and gives it the server's slot limit.
void check_array(const Site& site, Description& description);

/// PBS lets anybody state a high priority, which must not put their jobs ahead of everybody else's.
void bound_priority(Command& command, Proposal& job);

}  // namespace oneq::pbs
