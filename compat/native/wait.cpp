#include "compat/native/commands.hpp"
#include "compat/native/named_tasks.hpp"
#include "compat/phrases.hpp"

namespace oneq::native {
namespace {

using Next = Command::Next;

struct Failures {
  std::string text;
  int status = 0;
};

/// Waits for some tasks of one job. Those in an error state count as failed, as they would never end.
class Awaited {
 public:
  Awaited(JobId id, IndexSet tasks, std::shared_ptr<Failures> failures)
      : id_(id), tasks_(std::move(tasks)), failures_(std::move(failures)) {}

  Next operator()(Command& command) {
    const std::shared_ptr<const Job> job = known_job(command, id_);
    const std::uint64_t left = (tasks_ & (job->unfinished() - job->parked)).size();
    const IndexSet failed = tasks_ & (job->failed | job->parked);
    if (tasks_.size() > 1) show_progress(command, *job, left, failed.size());
    command.watched = id_;
    if (left > 0) return Next::wait;
    constexpr std::uint64_t examples = 3;
    for (const Index task : failed.lowest(examples).elements()) note_failure(command, *job, task);
    return Next::done;
  }

 private:
  /// A terminal's line is rewritten for each thousandth; a log gets a line for each tenth.
  void show_progress(Command& command, const Job& job, std::uint64_t left, std::uint64_t failed) {
    const bool in_place = command.call.wants_advice;
    const std::uint64_t done = tasks_.size() - left;
    const std::uint64_t part = done * (in_place ? 1000 : 10) / tasks_.size();
    if (std::exchange(part_shown_, part) == part) return;
    command.err("{}job {}: {} of {} tasks done, {} failed{}", in_place ? "\r" : "", number(job.id), done, tasks_.size(),
                failed, in_place && left > 0 ? "" : "\n");
  }

  void note_failure(Command& command, const Job& job, Index task) {
    const std::optional<Run> run = final_run(command.backend, job, task);
    failures_->text +=
        fmt::format("job {}{} {}{}\n", number(id_), job.is_array() ? fmt::format(".{}", job.index_of(task)) : "",
                    run ? describe_end(*run) : "ended before it ran" + (job.remark.empty() ? "" : ": " + job.remark),
                    job.parked.contains(task) ? ", and waits in an error state" : "");
    if (failures_->status == 0) failures_->status = std::max(run ? shell_status(run->outcome) : 1, 1);
  }

  JobId id_;
  IndexSet tasks_;
  std::shared_ptr<Failures> failures_;
  std::optional<std::uint64_t> part_shown_;
};

}  // namespace

void wait(Command& command, const Options& options) {
  const auto failures = std::make_shared<Failures>();
  for (const std::string& operand : options.operands) {
    NamedTasks named = named_tasks(command, operand);
    command.then(Awaited(named.job->id, std::move(named.tasks), failures));
  }
  command.replies.emplace_back(Accepted{});
  // Said last, so that a command which is repeated after a restart says it once.
  command.afterwards([failures](Command& ended) {
    ended.err("{}", failures->text);
    ended.status = failures->status;
  });
}

}  // namespace oneq::native
