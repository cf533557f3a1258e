#include "compat/native/states.hpp"

#include "compat/jobs.hpp"

namespace oneq::native {

std::string_view state_of(const Machine& machine) {
  if (machine.node.leaving) return "draining";
  if (machine.node.offline) return "offline";
  if (!machine.up()) return "down";
  if (machine.runs.empty()) return "idle";
  return machine.busy_slots.size() >= machine.node.declared.slots ? "full" : "busy";
}

std::string_view state_of(const State& state, const Job& job, Time now) {
  if (job.ended) return job.failed.empty() ? "finished" : "failed";
  const Index task = job.running.empty() ? job.waiting.front() : job.running.front();
  return live_job_states.at(static_cast<std::size_t>(task_state(state, job, task, now)));
}

}  // namespace oneq::native
