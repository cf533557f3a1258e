#include "daemon/web/census.hpp"

#include "compat/jobs.hpp"
#include "compat/native/states.hpp"

namespace oneq {

void Occupancy::add(const Machine& machine, Amount its_use, Amount its_total) {
  used += its_use;
  usable += machine.takes_jobs() ? std::max(its_use, its_total) : its_use;
}

void Occupancy::add_slots(const Machine& machine) {
  // A job that has been suspended for another still holds its slots.
  const Amount total = machine.node.declared.slots;
  add(machine, std::min(static_cast<Amount>(machine.busy_slots.size()), total), total);
}

bool Census::go_on(const State& state, Time now) {
  const auto count_node = [&](const Machine& machine) {
    const std::uint32_t index = state.layout().index_of(machine.node.id);
    ++nodes[std::string(native::state_of(machine))];
    slots.add_slots(machine);
    memory.add(machine, state.ledger().used({Meter::Kind::node_memory, index}),
               machine.node.total_memory().value_or(0));
    gpus.add(machine, static_cast<Amount>(machine.busy_gpus.size()), machine.node.gpus());
    return true;
  };
  const auto count_job = [&](const LiveJob& live) {
    const Job& job = live.job;
    ++jobs[queue_of(job, first_run(state, job))][std::string(native::state_of(state, job, now))];
    running_tasks += static_cast<Amount>(job.running.size());
    waiting_tasks += static_cast<Amount>(job.waiting.size());
    if (!live.ready.empty()) longest_wait = std::max(longest_wait, std::chrono::floor<Seconds>(now - live.ready_since));
    return true;
  };
  if (!of_nodes_.go_on(state.machines, count_node) || !of_jobs_.go_on(state.jobs, count_job)) return false;
  // A series that vanished at zero would be hard to alert on.
  for (const std::string_view name : native::node_states) nodes.emplace(name, 0);
  for (const Queue& queue : state.site.queues) {
    for (const std::string_view name : native::live_job_states) jobs[queue.name].emplace(name, 0);
  }
  return true;
}

}  // namespace oneq
