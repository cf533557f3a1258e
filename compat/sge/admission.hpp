#pragma once

// What the server makes of a job that is submitted or altered.

#include "compat/submitting.hpp"

namespace oneq::sge {

/// For a flag that takes y or n.
bool is_on(const Description& description, std::string_view key);

// These settings hold for the jobs of every dialect.
void check_owner(const Command& command, const Account& owner);
void settle_project(const Site& site, Proposal& job);
void bound_array(const Site& site, Description& description);

/// Works out the job's demand from its description.
void interpret(Command& command, Proposal& job);
void find_dependencies(const Command& command, Proposal& job);

/// Acts on `-w`. False if the job is only to be checked.
bool validate(Command& command, const Demand& demand, const std::string& level);

/// Empty if the job was only to be checked.
std::optional<JobId> submit(Command& command, const Submission& submission);
void announce(Command& command, JobId id, const Description& description);

}  // namespace oneq::sge
