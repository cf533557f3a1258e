#include "compat/launching.hpp"
#include "compat/native/commands.hpp"
#include "compat/native/named_tasks.hpp"
#include "compat/phrases.hpp"
#include "compat/prospects.hpp"
#include "parsers/requests.hpp"

namespace oneq::native {
namespace {

void explain_run(Command& command, const Job& job, const Run& run) {
  const std::string subject = job.is_array() ? fmt::format("Task {}", job.index_of(run.key.task))
                                             : fmt::format("Job {} ({})", number(job.id), job.outline.name);
  command.out("{} {} on {} in queue {}", subject, run.ended ? "ran" : "runs", describe_allocation(run.allocation),
              queue_of(job, &run));
  if (!run.allocation.environment.empty()) command.out(", with parallel environment {}", run.allocation.environment);
  command.out(".\n");
  for (const Chunk& chunk : job.demand->request.chunks) {
    if (const std::string place = describe_place(chunk); !place.empty()) command.out("  - it asked for {}\n", place);
    if (chunk.memory > 0) command.out("  - it asked for {} of memory\n", print_size(chunk.memory, Notation::pbs));
  }
  if (run.suspended())
    command.out("  - it is suspended {}\n",
                run.suspended_by_hand ? "by hand" : "with its queue, or for a job that preempts it");
  if (run.ended) command.out("  - it {}\n", describe_end(run));
  if (job.outline.interactive || !command.may_see_secrets_of(job)) return;
  // They cannot be worked out once a node has left the cluster.
  Names paths;
  is_refused([&] {
    for (const Destination& file : output_files(command.backend, job, run))
      add_once(paths, replace_all(file.path, "/./", "/"));
  });
  if (!paths.empty()) command.out("  - its output {} to {}\n", run.ended ? "went" : "goes", join(paths, " and "));
}

}  // namespace

void why(Command& command, const Options& options) {
  const auto [job, tasks] = named_tasks(command, options.operands.at(0));
  const JobId id = job->id;
  if (job->is_array()) {
    command.out("Job {} ({}) has {}: {} waiting, {} running, {} failed.\n", number(id), job->outline.name,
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
    command.out("Job {} ({}) waits:\n", number(id), job->outline.name);
    const auto task = tasks.size() == 1 ? std::optional(tasks.front()) : std::nullopt;
    for (const std::string& reason : waiting_story(command, *job, task)) command.out("  - {}\n", reason);
  } else if (!job->remark.empty()) {
    command.out("Job {} ({}) was ended: {}.\n", number(id), job->outline.name, job->remark);
  }
}

}  // namespace oneq::native
