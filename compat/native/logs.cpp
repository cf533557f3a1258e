#include "compat/launching.hpp"
#include "compat/native/commands.hpp"
#include "compat/native/named_tasks.hpp"

namespace oneq::native {
namespace {

using Next = Command::Next;

bool will_start(const Job& job, Index task) { return job.waiting.contains(task) && !job.parked.contains(task); }

/// A run that is over has no process on its node, so the caller reads the files on its own host.
void show_files(Command& command, JobId id, Index task) {
  const std::shared_ptr<const Job> job = known_job(command, id);
  const std::map<Index, Run> runs = latest_runs(command.backend, *job, IndexSet::of(task));
  if (runs.empty()) refuse("job {} ended before it started, and has no output", number(id));
  const Run& run = runs.begin()->second;
  if (!run.outcome.message.empty()) command.err("oneq logs: {}\n", run.outcome.message);
  int stream = 0;
  for (Destination& file : output_files(command.backend, *job, run))
    command.replies.emplace_back(ShowFile{++stream, std::move(file)});
}

/// What a run wrote after its reader had gone, and with `follows` what the runs after it write.
Command::Step the_rest(const RunKey& key, bool follows, bool has_all) {
  return [=](Command& command) mutable {
    if (command.state().runs.contains(key)) return Next::wait;
    const std::shared_ptr<const Job> job = known_job(command, key.job);
    if (follows && (job->running.contains(key.task) || will_start(*job, key.task))) {
      has_all = false;
      return Next::wait;
    }
    if (!has_all) show_files(command, key.job, key.task);
    return Next::done;
  };
}

void read_on_node(Command& command, const Run& run, bool follows) {
  using Source = StartTask::Source;
  if (!follows && !command.state().agents.contains(run.agent()))
    refuse("job {} runs on {}, which is down", number(run.key.job), run.allocation.shares.front().host);
  command.start_task({.key = run.key, .source = follows ? Source::output_to_the_end : Source::output_so_far},
                     run.agent(), [key = run.key, follows](Command& reading, const Outcome& outcome) {
                       if (outcome.exit_code != 0) refuse("{}", outcome.message);
                       const bool has_all = outcome.cause == Outcome::Cause::finished && outcome.signal == 0;
                       if (follows || !has_all) reading.then(the_rest(key, follows, has_all));
                     });
  command.await_channels();
}

}  // namespace

void logs(Command& command, const Options& options) {
  const auto [job, tasks] = named_tasks(command, options.operands.at(0));
  const JobId id = job->id;
  if (!command.may_see_secrets_of(*job))
    refuse(Refusal::Kind::forbidden, "only {} and managers may see job {}'s output", job->demand->owner, number(id));
  if (job->outline.interactive) refuse("job {} is interactive, so its output goes to its own command", number(id));
  if (tasks.size() > 1)
    refuse("job {0} is an array; name one task, as in {0}.{1}", number(id), job->index_of(tasks.front()));
  const bool follows = options.has("-follow");
  command.watched = id;
  if (follows) command.replies.emplace_back(Accepted{id});
  command.then([id, task = tasks.front(), follows](Command& reading) {
    const std::shared_ptr<const Job> now = known_job(reading, id);
    if (will_start(*now, task)) {
      if (!follows) refuse("job {} has not started; -f waits for it", number(id));
      return Next::wait;
    }
    const Run* run = reading.state().find_run(id, task);
    if (run != nullptr) {
      read_on_node(reading, *run, follows);
    } else {
      show_files(reading, id, task);
    }
    return Next::done;
  });
}

}  // namespace oneq::native
