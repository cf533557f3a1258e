#include "compat/drmaa/drmaa.h"

#include "compat/drmaa/news.hpp"
#include "compat/job_walk.hpp"
#include "compat/native/commands.hpp"
#include "compat/native/named_tasks.hpp"
#include "compat/personality.hpp"
#include "parsers/values.hpp"

namespace oneq::native {
namespace {

using Kind = Refusal::Kind;
using Next = Command::Next;

int status_of(const std::optional<Run>& run) {
  using Cause = Outcome::Cause;
  constexpr std::array without_an_end{Cause::not_started, Cause::node_failed, Cause::prologue_failed, Cause::lost};
  if (!run || run->sequel == Sequel::cancel || contains(without_an_end, run->outcome.cause)) return drmaa::aborted;
  return run->outcome.signal != 0 ? drmaa::signalled | run->outcome.signal : drmaa::exited | run->outcome.exit_code;
}

/// Under the names of Grid Engine's accounting, which is what programs look for.
std::string usage_of(const Job& job, const Run& run) {
  const Usage& used = run.usage;
  const Time ended = run.ended.value_or(run.started);
  const Amounts amounts{{"submission_time", in_seconds(job.submitted.time_since_epoch())},
                        {"start_time", in_seconds(run.started.time_since_epoch())},
                        {"end_time", in_seconds(ended.time_since_epoch())},
                        {"ru_wallclock", in_seconds(ended - run.started)},
                        {"cpu", in_seconds(used.cpu_time())},
                        {"ru_utime", in_seconds(used.user_time)},
                        {"ru_stime", in_seconds(used.system_time)},
                        {"ru_maxrss", used.peak_memory / kibibyte},
                        {"maxvmem", used.peak_virtual_memory},
                        {"ru_minflt", used.minor_faults},
                        {"ru_majflt", used.major_faults},
                        {"ru_inblock", used.blocks_read},
                        {"ru_oublock", used.blocks_written},
                        {"ru_nvcsw", used.yields},
                        {"ru_nivcsw", used.preemptions},
                        {"exit_status", shell_status(run.outcome)},
                        {"signal", run.outcome.signal}};
  std::string text;
  for (const auto& [name, amount] : amounts) text += fmt::format(" {}={:.4f}", name, amount);
  return text;
}

/// Returns its status.
int tell_end(Command& command, const Job& job, Index task) {
  const std::optional<Run> run = final_run(command.backend, job, task);
  command.out("end {} {} {}{}\n", number(job.id), job.index_of(task), status_of(run), run ? usage_of(job, *run) : "");
  return status_of(run);
}

/// Tells a session of its jobs and their ends, for as long as it listens.
class Follower {
 public:
  Follower(std::string key_prefix, std::uint64_t first_job) : key_prefix_(std::move(key_prefix)), next_(first_job) {}

  Next operator()(Command& command) {
    std::set<JobId>& changed = command.changed_jobs.value();
    for (std::size_t seen = 0; next_ < command.state().next_job; ++seen) {
      if (seen == jobs_in_a_slice) return Next::again;
      if (const JobId id{next_++}; adopt(command, id)) changed.insert(id);
    }
    for (; !changed.empty(); changed.erase(changed.begin())) {
      if (!tell_ends(command, *changed.begin())) return Next::again;
    }
    if (!std::exchange(is_ready_, true)) command.out("ready\n");
    return Next::wait;
  }

 private:
  bool adopt(Command& command, JobId id) {
    const std::shared_ptr<const Job> job = find_job(command.backend, id);
    if (!job || !job->submission_key.starts_with(key_prefix_) || job->demand->owner != command.caller.name)
      return false;
    untold_[id] = job->tasks();
    command.out("job {} {} {} {}\n", number(id), job->index_of(0), job->index_of(job->tasks().back()),
                job->outline.array.value_or(ArraySpec{}).step);
    return true;
  }

  /// False if there is more to tell.
  bool tell_ends(Command& command, JobId id) {
    constexpr std::uint64_t tasks_in_a_slice = 200;
    IndexSet* untold = find_in(untold_, id);
    if (untold == nullptr) return true;
    // DRMAA has no error state: a task that cannot start has failed.
    if (const Job* live = command.state().find_job(id); live != nullptr && !live->parked.empty())
      command.backend.apply(event::Cancel{id, live->parked, "its DRMAA session, after an error"});
    const std::shared_ptr<const Job> job = known_job(command, id);
    for (IndexSet ended; !(ended = (*untold - job->unfinished()).lowest(tasks_in_a_slice)).empty(); *untold -= ended) {
      if (command.has_done_a_slice()) return false;
      for (const Index task : ended.elements()) tell_end(command, *job, task);
    }
    if (untold->empty()) untold_.erase(id);
    return true;
  }

  std::string key_prefix_;
  /// The first job that has not been looked at.
  std::uint64_t next_;
  std::map<JobId, IndexSet> untold_;
  bool is_ready_ = false;
};

int drmaa_state(Command& command, const Job& job, Index task) {
  if (const Run* run = command.state().find_run(job.id, task)) {
    if (!run->suspended_by_queue) return run->suspended_by_hand ? DRMAA_PS_USER_SUSPENDED : DRMAA_PS_RUNNING;
    return run->suspended_by_hand ? DRMAA_PS_USER_SYSTEM_SUSPENDED : DRMAA_PS_SYSTEM_SUSPENDED;
  }
  if (job.parked.contains(task)) return DRMAA_PS_FAILED;
  if (!job.waiting.contains(task))
    return (tell_end(command, job, task) & drmaa::exited) != 0 ? DRMAA_PS_DONE : DRMAA_PS_FAILED;
  const bool by_user = job.has_hold(Hold::user, task);
  if (job.has_hold(Hold::system, task) || job.has_hold(Hold::operators, task) || awaits_jobs(command.state(), job) ||
      job.outline.not_before > command.now) {
    return by_user ? DRMAA_PS_USER_SYSTEM_ON_HOLD : DRMAA_PS_SYSTEM_ON_HOLD;
  }
  return by_user ? DRMAA_PS_USER_ON_HOLD : DRMAA_PS_QUEUED_ACTIVE;
}

void tell_state(Command& command, const std::string& id) {
  const auto [job, tasks] = named_tasks(command, id);
  if (tasks.size() > 1) refuse(Kind::unknown_job, "job {} is a bulk job, and each of its tasks has a state", id);
  command.out("state {}\n", drmaa_state(command, *job, tasks.front()));
}

/// False if none of the tasks is in a state for it.
bool control(Command& command, const NamedTasks& named, int action) {
  const Job& job = *named.job;
  command.require_control_of(job);
  IndexSet tasks = job.unfinished_among(named.tasks);
  if (action == DRMAA_CONTROL_TERMINATE) {
    if (!tasks.empty()) command.backend.apply(event::Cancel{job.id, tasks, command.who()});
    return true;
  }
  if (action == DRMAA_CONTROL_HOLD || action == DRMAA_CONTROL_RELEASE) {
    const IndexSet* held = find_in(job.holds, Hold::user);
    tasks = tasks & (action == DRMAA_CONTROL_HOLD ? job.waiting : held != nullptr ? *held : IndexSet{});
    if (!tasks.empty()) command.backend.apply(event::SetHold{job.id, tasks, Hold::user, action == DRMAA_CONTROL_HOLD});
    return !tasks.empty();
  }
  const bool suspends = action == DRMAA_CONTROL_SUSPEND;
  IndexSet changing;
  for (const Index task : (tasks & job.running).elements()) {
    if (command.state().find_run(job.id, task)->suspended_by_hand != suspends) changing |= IndexSet::of(task);
  }
  if (!changing.empty()) command.backend.apply(event::Suspend{job.id, changing, suspends});
  return !changing.empty();
}

void control_one(Command& command, int action, const std::string& id) {
  static const std::map<int, std::pair<int, std::string_view>> mismatches{
      {DRMAA_CONTROL_SUSPEND, {DRMAA_ERRNO_SUSPEND_INCONSISTENT_STATE, "running"}},
      {DRMAA_CONTROL_RESUME, {DRMAA_ERRNO_RESUME_INCONSISTENT_STATE, "suspended by its user"}},
      {DRMAA_CONTROL_HOLD, {DRMAA_ERRNO_HOLD_INCONSISTENT_STATE, "queued"}},
      {DRMAA_CONTROL_RELEASE, {DRMAA_ERRNO_RELEASE_INCONSISTENT_STATE, "held by its user"}}};
  if (control(command, named_tasks(command, id), action)) return;
  command.status = mismatches.at(action).first;
  command.err("job {} is not {}\n", id, mismatches.at(action).second);
}

void control_session(Command& command, int action, const std::string& key_prefix) {
  change_each_job(command, [&](const Job& job) {
    if (job.submission_key.starts_with(key_prefix) && job.demand->owner == command.caller.name)
      control(command, {find_job(command.backend, job.id), job.tasks()}, action);
  });
}

/// `room` is the most digits that the caller can take, so that no job is made whose id it would lose.
void submit(Command& command, std::size_t room) {
  const Submission& submission = command.call.submission.value();
  if (!submission.is_retry && std::to_string(command.state().next_job).size() > room) {
    command.status = DRMAA_ERRNO_INVALID_ARGUMENT;
    return command.err("the buffer is too short for the job's id\n");
  }
  command.dialect = submission.description.dialect;
  command.call.command = "qsub";
  find_named(personality_of(command.dialect).commands, "qsub")->run(command, {});
}

int error_for(Kind kind, bool in_submission) {
  if (in_submission) return kind == Kind::queue_full ? DRMAA_ERRNO_TRY_LATER : DRMAA_ERRNO_DENIED_BY_DRM;
  return kind == Kind::forbidden ? DRMAA_ERRNO_AUTH_FAILURE : DRMAA_ERRNO_INVALID_JOB;
}

}  // namespace

void serve_drmaa(Command& command, const Options& /*options*/) {
  const Names& words = command.call.arguments;
  const std::string& verb = words.at(0);
  try {
    if (verb == "begin") return command.out("{}\n", command.state().next_job);
    if (verb == "submit") return submit(command, parse_count(words.at(1)));
    if (verb == "state") return tell_state(command, words.at(1));
    if (verb == "follow") {
      command.changed_jobs.emplace();
      return command.then(Follower(words.at(1), number(job_number(words.at(2)).value())));
    }
    const auto action = static_cast<int>(parse_integer(words.at(1), DRMAA_CONTROL_SUSPEND, DRMAA_CONTROL_TERMINATE));
    (verb == "control-session" ? control_session : control_one)(command, action, words.at(2));
  } catch (const Refusal& refusal) {
    command.steps.clear();
    command.status = error_for(refusal.kind(), verb == "submit");
    command.err("{}\n", refusal.what());
  }
}

}  // namespace oneq::native
