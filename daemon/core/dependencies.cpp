// Jobs that wait for other jobs.

#include "daemon/core/transition.hpp"
#include "model/refusal.hpp"

namespace oneq {
namespace {

enum class Verdict { pending, met, never };

Verdict verdict(const Dependency& dependency, const Job& parent) {
  const IndexSet tasks = dependency.task ? IndexSet::of(*dependency.task) : parent.tasks();
  const std::uint64_t total = tasks.size();
  const std::uint64_t open = parent.unfinished_among(tasks).size();
  const std::uint64_t failed = dependency.task ? (tasks & parent.failed).size() : parent.failed.size();
  std::uint64_t reached = total - open;
  switch (dependency.on) {
    case Dependency::On::start:
      reached = dependency.task ? total - (tasks & parent.waiting).size() : parent.tasks_started;
      break;
    case Dependency::On::success:
      reached -= failed;
      break;
    case Dependency::On::failure:
      reached = failed;
      break;
    case Dependency::On::end:
    case Dependency::On::same_task:
      break;
  }
  const std::uint64_t needed = dependency.count.value_or(total);
  if (reached >= needed) return Verdict::met;
  return reached + open < needed ? Verdict::never : Verdict::pending;
}

/// The tasks of an array that cover an index which an unfinished task of its parent also covers.
IndexSet blocked_by(const Job& job, const Job& parent) {
  if (!job.outline.array || !parent.outline.array) return job.tasks();
  const ArraySpec& own = *job.outline.array;
  const ArraySpec& theirs = *parent.outline.array;
  IndexSet blocked;
  for (const IndexRange& tasks : parent.unfinished().ranges) {
    const Index first = theirs.index_of(tasks.first);
    blocked |= own.tasks_in({first - std::min(first, own.step - 1), theirs.index_of(tasks.last) + theirs.step - 1});
  }
  return blocked;
}

std::string_view wording(Dependency::On on) {
  if (on == Dependency::On::success) return "succeed";
  if (on == Dependency::On::failure) return "fail";
  return on == Dependency::On::start ? "start" : "end";
}

/// Sorts after all who are sure to be kept waiting if this one is: those with the same dependency, and those on the
/// next tasks that have not started.
Waiter last_pending_with(const Dependency& dependency, const Job& parent) {
  constexpr JobId last_job{std::numeric_limits<std::uint64_t>::max()};
  if (!dependency.task || !parent.waiting.contains(*dependency.task)) return {dependency, last_job};
  const Index task = std::ranges::lower_bound(parent.waiting.ranges, *dependency.task, {}, &IndexRange::last)->last;
  return {{.on = Dependency::On::same_task, .task = task, .count = std::numeric_limits<std::uint32_t>::max()},
          last_job};
}

}  // namespace

void Transition::refuse_cycle(JobId id, const std::vector<Dependency>& dependencies) const {
  std::set<JobId> waiting_for_it{id};
  for (std::vector<JobId> open{id}; !open.empty();) {
    const JobId next = open.back();
    open.pop_back();
    for (const Waiter& waiter : state_.jobs.at(next).waiters) {
      if (waiting_for_it.insert(waiter.job).second) open.push_back(waiter.job);
    }
  }
  for (const Dependency& dependency : dependencies) {
    if (!waiting_for_it.contains(dependency.job)) continue;
    refuse("jobs {} and {} would wait for each other", number(id), number(dependency.job));
  }
}

void Transition::link(LiveJob& live, const std::vector<Job>& finished_parents) {
  unsettled_.insert(live.job.id);
  std::map<JobId, const Job*> finished;
  for (const Job& parent : finished_parents) finished[parent.id] = &parent;
  for (const Dependency& dependency : live.job.dependencies) {
    if (LiveJob* parent = find_in(state_.jobs, dependency.job)) {
      if (judge(live, dependency, parent->job)) continue;
      live.unmet.insert(live.unmet.end(), dependency);
      parent->waiters.insert(parent->waiters.end(), {dependency, live.job.id});
    } else if (const auto entry = finished.find(dependency.job); entry != finished.end()) {
      // Any other parent has gone without ending this job, and so met its dependency.
      judge(live, dependency, *entry->second);
    }
  }
}

void Transition::unlink(LiveJob& live) {
  for (const Dependency& dependency : std::exchange(live.unmet, {}))
    state_.jobs.at(dependency.job).waiters.erase({dependency, live.job.id});
}

bool Transition::judge(LiveJob& live, const Dependency& dependency, const Job& parent) {
  Job& job = live.job;
  const Verdict result = verdict(dependency, parent);
  if (result == Verdict::never && !job.waiting.empty()) {
    job.remark = fmt::format("it waited for job {} to {}, which can no longer happen", number(parent.id),
                             wording(dependency.on));
    job.failed |= std::exchange(job.waiting, {});
    effects_.notices.push_back({Notice::Kind::aborted, {job.id}});
    touch(live);
  }
  return result != Verdict::pending;
}

void Transition::judge_waiters(LiveJob& parent) {
  for (auto waiter = parent.waiters.begin(); waiter != parent.waiters.end();) {
    const Dependency& dependency = waiter->dependency;
    LiveJob& live = state_.jobs.at(waiter->job);
    if (judge(live, dependency, parent.job)) {
      unsettled_.insert(waiter->job);
      live.unmet.erase(dependency);
      waiter = parent.waiters.erase(waiter);
    } else if (dependency.on == Dependency::On::same_task) {
      unsettled_.insert(waiter++->job);
    } else {
      waiter = parent.waiters.upper_bound(last_pending_with(dependency, parent.job));
    }
  }
}

IndexSet Transition::without_blocked(const LiveJob& live, IndexSet tasks) const {
  for (auto entry = live.unmet.begin(); entry != live.unmet.end() && !tasks.empty(); ++entry) {
    const bool by_task = entry->on == Dependency::On::same_task;
    tasks -= by_task ? blocked_by(live.job, state_.jobs.at(entry->job).job) : live.job.tasks();
  }
  return tasks;
}

}  // namespace oneq
