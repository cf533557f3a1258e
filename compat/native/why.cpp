#include "compat/jobs.hpp"
#include "compat/native/commands.hpp"
#include "compat/prospects.hpp"
#include "compat/reasons.hpp"
#include "parsers/requests.hpp"

namespace oneq::native {
namespace {

void explain_run(Command& command, const Job& job, const Run& run) {
  const std::string subject = job.is_array() ? fmt::format("Task {}", job.index_of(run.key.task))
                                             : fmt::format("Job {} ({})", number(job.id), job.description.name);
  command.out("{} {} on {} in queue {}", subject, run.ended ? "ran" : "runs", describe_allocation(run.allocation),
              queue_of(job, &run));
  if (!run.allocation.environment.empty()) command.out(", with parallel environment {}", run.allocation.environment);
  command.out(".\n");
  for (const Chunk& chunk : job.demand.request.chunks) {
    if (const std::string place = describe_place(chunk); !place.empty()) command.out("  - it asked for {}\n", place);
    if (chunk.memory > 0) command.out("  - it asked for {} of memory\n", print_size(chunk.memory, Notation::pbs));
  }
  if (run.suspended())
    command.out("  - it is suspended {}\n",
                run.suspended_by_hand ? "by hand" : "with its queue, or for a job that preempts it");
  if (run.ended) command.out("  - it {}\n", describe_end(run));
}

}  // namespace

void why(Command& command, const Options& options) {
  // Any dialect's way to write an id: 7, 7.head, 7[].head, 7[3], 7.3
  const Names parts = split(options.operands.at(0), ".[]");
  const std::optional<JobId> id = parts.empty() ? std::nullopt : job_number(parts[0]);
  const std::shared_ptr<const Job> job = id ? find_job(command.backend, *id) : nullptr;
  if (!job || !command.may_see(*job)) refuse("there is no job {}", options.operands[0]);
  IndexSet tasks = job->tasks();
  const bool one_task = job->description.array && parts.size() > 1 && is_number(parts[1]);
  if (one_task) tasks = job->description.array->tasks_in({parse_count(parts[1]), parse_count(parts[1])});
  if (tasks.empty()) refuse("job {} has no task {}", number(*id), parts[1]);

  if (job->is_array()) {
    command.out("Job {} ({}) has {}: {} waiting, {} running, {} failed.\n", number(*id), job->description.name,
                counted_noun(job->tasks().size(), "task"), job->waiting.size(), job->running.size(),
                job->failed.size());
  }
  constexpr std::uint64_t examples = 3;
  const IndexSet shown = tasks.size() <= examples
                             ? tasks
                             : (tasks & job->failed).lowest(examples) | (tasks & job->running).lowest(examples);
  for (const Index task : shown.elements()) {
    for (const auto& [same, run] : latest_runs(command.backend, *job, IndexSet::of(task)))
      explain_run(command, *job, run);
  }
  if (!(tasks & job->waiting).empty()) {
    command.out("Job {} ({}) waits:\n", number(*id), job->description.name);
    const auto task = one_task ? std::optional(tasks.front()) : std::nullopt;
    for (const std::string& reason : waiting_story(command, *job, task)) command.out("  - {}\n", reason);
  } else if (!job->remark.empty()) {
    command.out("Job {} ({}) was ended: {}.\n", number(*id), job->description.name, job->remark);
  }
}

}  // namespace oneq::native
