#pragma once

// Finding jobs and saying what state they are in: the same in every dialect.

#include "compat/command.hpp"

namespace oneq {

namespace extra {
/// In `Description::extras`: the job gets a terminal of this size, as ROWSxCOLUMNS.
inline constexpr std::string_view terminal = "terminal";
}  // namespace extra

/// A live job, valid until the next event, or a copy from the history. Null if there is none.
std::shared_ptr<const Job> find_job(Backend& backend, JobId id);
/// Empty unless `text` is a number that could be a job's.
std::optional<JobId> job_number(std::string_view text);

enum class TaskState { queued, held, deferred, parked, running, suspended, stopping, finished };
TaskState task_state(const State& state, const Job& job, Index task, Time now);
/// Whether all of the job waits for other jobs.
bool awaits_jobs(const State& state, const Job& job);

/// Null if none of its tasks runs.
const Run* first_run(const State& state, const Job& job);
/// The current or else the last run of each of some tasks.
std::map<Index, Run> latest_runs(Backend& backend, const Job& job, const IndexSet& tasks);

/// Acts on each live job that the caller may see, all in this turn.
void change_each_job(Command& command, const std::function<void(const Job&)>& act);

/// The queue of that name; the other dialects' names for a first queue reach it too.
const Queue* find_queue(const Site& site, std::string_view name);
/// The queue that a job is listed under.
std::string queue_of(const Job& job, const Run* run);

Description description_of(Backend& backend, const Job& job);
Settings environment_of(Backend& backend, const Job& job);

/// The caller's own running job, for starting a task in.
const Run& own_run(Command& command, JobId id, Index task);
/// The status that a shell would give.
int shell_status(const Outcome& outcome);

}  // namespace oneq
