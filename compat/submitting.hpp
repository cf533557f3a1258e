#pragma once

// Letting jobs in and altering them: the same in every dialect.

#include "compat/flags.hpp"
#include "compat/jobs.hpp"

namespace oneq {

/// The job that an earlier try at this submission made, if it did.
std::optional<JobId> submitted_before(Command& command);

/// The part of a demand that says whose it is.
Demand demand_of(const Account& owner, const Description& description);

/// Checks what any client might have got wrong, stores the script and the environment, and submits the job.
JobId admit(Command& command, Proposal job, const Submission& submission);

/// Whether resources may name a program, which would then run as the job's owner.
bool names_a_program(std::string_view resources);

/// What a job asks for now, to be changed and given to `amend`.
Proposal proposal_of(Backend& backend, const Job& job);

/// Applies `qalter`'s flags to a job's proposal. Changed variables are stored as its new environment.
void alter(Command& command, Proposal& job, const std::vector<Option>& flags);

void amend(Command& command, Proposal job);

/// Gives an interactive job a terminal like the caller's.
void give_terminal(const Command& command, Description& description);

/// Connects the command's streams to the job's once it starts, and ends the job if the command goes away.
void attach_to_job(Command& command, JobId id, std::function<void(Command&)> on_start, Command::OnClosed on_closed);

}  // namespace oneq
