#include "compat/reasons.hpp"
#include "compat/sge/admission.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/extras.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

using Kind = Refusal::Kind;
using Next = Command::Next;

/// Gives the scheduler one turn, and deletes the job if that did not start it.
void insist_on_start(Command& command, JobId id) {
  command.then([id, waited = false](Command& waiting) mutable {
    const Job* job = waiting.state().find_job(id);
    if (!std::exchange(waited, true)) return Next::again;
    if (job == nullptr || job->tasks_started > 0) return Next::done;
    const std::string reason = join(waiting_reasons(waiting, *job), "; ");
    waiting.backend.apply(event::Cancel{id, job->tasks(), waiting.who()});
    refuse(Kind::impossible, "Your \"{}\" request could not be scheduled, try again later: {}", waiting.call.command,
           reason);
  });
}

void report_end(Command& command, const Job& job, Index task, const Run* run) {
  const std::string name =
      job.is_array() ? fmt::format("{}.{}", number(job.id), job.index_of(task)) : std::to_string(number(job.id));
  if (run != nullptr && run->succeeded()) return command.out("Job {} exited with exit code 0.\n", name);
  const Outcome outcome = run != nullptr && run->sequel != Sequel::requeue ? run->outcome : Outcome{};
  if (outcome.signal != 0) {
    command.err("Job {} exited because of signal {}\n", name, signal_name(outcome.signal));
  } else if (outcome.exit_code != 0) {
    command.err("Job {} exited with exit code {}.\n", name, outcome.exit_code);
  } else {
    command.err("Unable to run job {}: {}\n", name, outcome.message.empty() ? job.remark : outcome.message);
  }
  if (command.status == 0) command.status = std::max(outcome.exit_code, 1);
}

void synchronise(Command& command, JobId id) {
  command.replies.emplace_back(Accepted{id});
  command.watched = id;
  command.then([id](Command& waiting) {
    const std::shared_ptr<const Job> job = find_job(waiting.backend, id);
    if (!job) refuse("job {} is no longer known", number(id));
    // Tasks in an error state would keep the command waiting for ever.
    if (!job->running.empty() || job->waiting != job->parked) return Next::wait;
    const std::map<Index, Run> runs = latest_runs(waiting.backend, *job, job->tasks());
    for (const Index task : job->tasks().elements()) report_end(waiting, *job, task, find_in(runs, task));
    return Next::done;
  });
}

void interact(Command& command, JobId id, const Description& description) {
  const bool verbose = command.call.command == "qlogin" || is_on(description, extra::verbose);
  if (verbose && !command.call.submission.value().accepted)
    command.err("Your job {} (\"{}\") has been submitted\nwaiting for interactive job to be scheduled ...\n",
                number(id), description.name);
  const auto on_start = [verbose, id](Command& started) {
    if (verbose) started.err("Your interactive job {} has been successfully scheduled.\n", number(id));
  };
  attach_to_job(command, id, on_start, take_status);
}

}  // namespace

void qsub(Command& command, const Options& /*options*/) {
  std::optional<JobId> id = submitted_before(command);
  const Submission& submission = command.call.submission.value();
  const Description& description = submission.description;
  if (!id) id = submit(command, submission);
  if (!id) return;
  const bool immediate = setting_or(description.extras, extra::immediate, description.interactive ? "y" : "n") == "y";
  if (immediate) insist_on_start(command, *id);
  if (description.interactive) return interact(command, *id, description);
  if (!submission.accepted) {
    command.afterwards([id, immediate](Command& accepted) {
      const Description& job = accepted.call.submission.value().description;
      if (immediate && !is_on(job, extra::terse))
        accepted.out("Your immediate job {} has been successfully scheduled.\n", number(*id));
      announce(accepted, *id, job);
    });
  }
  if (is_on(description, extra::synchronous)) synchronise(command, *id);
}

}  // namespace oneq::sge
