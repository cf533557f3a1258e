#include "compat/pbs/admission.hpp"
#include "compat/pbs/ids.hpp"
#include "compat/personality.hpp"

namespace oneq::pbs {
namespace {

/// False if the job has to go on waiting.
bool route(Command& command, const Job& waiting) {
  Queue queue = queue_named(command.site(), waiting.demand->queue);
  queue.enabled = true;  // the job is in it already
  queue.from_route_only = false;
  try {
    Proposal job = proposal_of(command.backend, waiting);
    enqueue(command, job, queue);
    if (job.demand.queue == queue.name) return false;
    amend(command, std::move(job));
  } catch (const Refusal& refusal) {
    if (refusal.kind() == Refusal::Kind::queue_full) return false;
    command.backend.apply(event::Cancel{waiting.id, waiting.tasks(), fmt::format("the server ({})", refusal.what())});
  }
  return true;
}

}  // namespace

void route_waiting_jobs(Command& command) {
  const Backlog& backlog = command.state().backlog;
  // The first job of each class, by its place in line. If that one has to wait, so have the others.
  std::map<std::uint64_t, JobId> heads;
  for (const auto& [parties, claimant] : backlog.claimants()) {
    const Queue* queue = find_named(command.site().queues, claimant.classes.begin()->first->queue);
    if (queue == nullptr || !queue->routes.value_or(false) || !queue->started.value_or(false)) continue;
    for (const auto& [demand, jobs] : claimant.classes) heads[jobs.head().order] = jobs.head().id;
  }
  while (!heads.empty()) {
    const Job* job = command.state().find_job(heads.extract(heads.begin()).mapped());
    if (job == nullptr) continue;
    const std::shared_ptr<const Demand> demand = job->demand;
    const JobClass* rest = route(command, *job) ? backlog.find_class(demand) : nullptr;
    if (rest != nullptr) heads[rest->head().order] = rest->head().id;
  }
}

}  // namespace oneq::pbs
