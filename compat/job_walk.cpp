#include "compat/job_walk.hpp"

#include "compat/jobs.hpp"

namespace oneq {
namespace {

using Next = Command::Next;

/// False if it wants the same job again in the next slice.
using Visitor = std::function<bool(Command&, const Job&)>;

Visitor in_parts(OnTasks visit) {
  return [visit = std::move(visit), id = JobId{}, rest = IndexSet{}](Command& command, const Job& job) mutable {
    constexpr std::uint64_t tasks_in_a_part = 1000;
    if (std::exchange(id, job.id) != job.id) rest = job.tasks();
    const IndexSet part = rest.lowest(tasks_in_a_part);
    rest -= part;
    visit(command, job, part);
    return rest.empty();
  };
}

/// Goes through the jobs that there were when it began. One that finishes meanwhile is neither missed nor shown twice.
class JobWalk {
 public:
  JobWalk(const State& state, std::optional<Time> finished_since, Visitor visit)
      : end_{state.next_job}, unread_since_(finished_since), visit_(std::move(visit)) {}

  Next operator()(Command& command) {
    constexpr std::size_t read_ahead = 3;
    read_finished(command);
    std::span<const JobIndex::Entry> live = command.state().job_index.from(next_);
    for (std::size_t seen = 0; seen < jobs_in_a_slice && !command.has_done_a_slice(); ++seen) {
      while (!finished_.empty() && finished_.front() < next_) finished_.pop_front();
      while (!live.empty() && (live.front().job == nullptr || live.front().id < next_)) live = live.subspan(1);
      if (live.size() > read_ahead && live[read_ahead].job != nullptr) prefetch(*live[read_ahead].job);
      const JobId live_id = live.empty() ? end_ : live.front().id;
      next_ = finished_.empty() ? live_id : std::min(live_id, finished_.front());
      if (next_ >= end_) return Next::done;
      const std::shared_ptr<const Job> past = next_ != live_id ? command.backend.store().job(next_) : nullptr;
      const Job* job = next_ == live_id ? live.front().job : past.get();
      if (job != nullptr && command.may_see(*job) && !visit_(command, *job)) break;
      next_ = JobId{number(next_) + 1};
    }
    return Next::again;
  }

 private:
  /// Waiting for memory is otherwise a third of a listing's time.
  static void prefetch(const Job& job) {
    constexpr std::size_t cache_line = 64;
    for (std::size_t at = 0; at < sizeof job; at += cache_line)
      __builtin_prefetch(reinterpret_cast<const char*>(&job) + at);
  }

  void read_finished(Command& command) {
    if (!unread_since_ || std::exchange(changes_read_, command.state().changes) == command.state().changes) return;
    const std::vector<JobId> more = command.backend.store().finished_since(*unread_since_);
    const auto first_new = finished_.insert(finished_.end(), std::ranges::lower_bound(more, next_), more.end());
    std::inplace_merge(finished_.begin(), first_new, finished_.end());
    unread_since_ = command.now;
  }

  JobId next_{};
  JobId end_;
  /// Absent if finished jobs are not wanted.
  std::optional<Time> unread_since_;
  std::optional<std::uint64_t> changes_read_;
  std::deque<JobId> finished_;
  Visitor visit_;
};

}  // namespace

void for_each_job(Command& command, std::optional<Time> finished_since, OnJob visit) {
  command.then(JobWalk(command.state(), finished_since, [visit = std::move(visit)](Command& listing, const Job& job) {
    visit(listing, job);
    return true;
  }));
}

void for_each_part(Command& command, std::optional<Time> finished_since, OnTasks visit) {
  command.then(JobWalk(command.state(), finished_since, in_parts(std::move(visit))));
}

Command::Step parts_of(JobId id, OnTasks visit) {
  return [id, visit = in_parts(std::move(visit))](Command& command) {
    const std::shared_ptr<const Job> job = find_job(command.backend, id);
    return !job || visit(command, *job) ? Next::done : Next::again;
  };
}

}  // namespace oneq
