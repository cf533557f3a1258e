#include "compat/jobs.hpp"

#include <charconv>

#include "encoding/encoding.hpp"

namespace oneq {

std::shared_ptr<const Job> find_job(Backend& backend, JobId id) {
  if (const Job* live = backend.state().find_job(id)) return {std::shared_ptr<void>(), live};
  return backend.store().job(id);
}

std::optional<JobId> job_number(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return JobId{value};
}

bool awaits_jobs(const State& state, const Job& job) {
  if (job.awaited > 0) return true;
  const LiveJob* live = job.dependencies.empty() ? nullptr : find_in(state.jobs, job.id);
  return live != nullptr && std::ranges::any_of(live->unmet, [](const Dependency& dependency) {
           return dependency.on != Dependency::On::same_task;
         });
}

TaskState task_state(const State& state, const Job& job, Index task, Time now) {
  if (job.running.contains(task)) {
    const Run& run = *state.find_run(job.id, task);
    if (run.sequel) return TaskState::stopping;
    return run.suspended() ? TaskState::suspended : TaskState::running;
  }
  if (!job.waiting.contains(task)) return TaskState::finished;
  if (job.parked.contains(task)) return TaskState::parked;
  const auto holds_task = [&](const auto& hold) { return hold.second.contains(task); };
  if (std::ranges::any_of(job.holds, holds_task) || awaits_jobs(state, job)) return TaskState::held;
  return job.outline.not_before > now ? TaskState::deferred : TaskState::queued;
}

std::map<Index, Run> latest_runs(Backend& backend, const Job& job, const IndexSet& tasks) {
  std::map<Index, Run> runs;
  if (job.tasks_started == 0 || tasks.empty()) return runs;
  if (!(tasks - job.running).empty()) {
    for (Run& run : backend.store().past_runs(job.id, {tasks.front(), tasks.back()}))
      runs[run.key.task] = std::move(run);
  }
  for (const Index task : (tasks & job.running).elements()) runs[task] = *backend.state().find_run(job.id, task);
  return runs;
}

void change_each_job(Command& command, const std::function<void(const Job&)>& act) {
  const auto& jobs = command.state().jobs;
  for (auto live = jobs.begin(); live != jobs.end();) {
    const JobId id = live->first;
    if (command.may_see(live->second.job)) act(live->second.job);
    live = jobs.upper_bound(id);
  }
}

const Queue* find_queue(const Site& site, std::string_view name) {
  if (const Queue* queue = find_named(site.queues, name)) return queue;
  const bool usual = std::ranges::count(dialects, name, &DialectFacts::first_queue) > 0;
  return usual ? find_named(site.queues, site.first_queue) : nullptr;
}

const Run* first_run(const State& state, const Job& job) {
  return job.running.empty() ? nullptr : state.find_run(job.id, job.running.front());
}

std::string queue_of(const Job& job, const Run* run) {
  return run != nullptr && job.demand->queue.empty() ? run->allocation.shares.front().queue : job.demand->queue;
}

Description description_of(Backend& backend, const Job& job) { return backend.store().description(job.id); }

Settings environment_of(Backend& backend, const Job& job) {
  return decode<Settings>(backend.store().blob(job.environment));
}

const Run& own_run(Command& command, JobId id, Index task) {
  const Run* run = command.state().find_run(id, task);
  if (run == nullptr) refuse(Refusal::Kind::unknown_job, "job {} is not running", number(id));
  if (command.state().find_job(id)->demand->owner != command.caller.name) {
    refuse(Refusal::Kind::forbidden, "job {} is not {}'s", number(id), command.caller.name);
  }
  return *run;
}

int shell_status(const Outcome& outcome) {
  return StatusCodes{.not_started = 1, .prologue_failed = 1, .lost = 1}.status(outcome);
}

}  // namespace oneq
