#include "model/workload.hpp"

#include "base/system.hpp"
#include "compat/job_walk.hpp"
#include "compat/jobs.hpp"
#include "compat/native/commands.hpp"

namespace oneq::native {
namespace {

/// When nothing but the cluster held it back any more, as far as the history shows.
Time arrival_of(Backend& backend, const Job& job) {
  Time arrival = std::max(job.submitted, job.outline.not_before.value_or(Time{}));
  for (const Dependency& dependency : job.dependencies) {
    if (const auto parent = find_job(backend, dependency.job))
      arrival = std::max(arrival, parent->ended.value_or(arrival));
  }
  return std::min(arrival, job.first_started.value_or(arrival));
}

}  // namespace

void workload(Command& command, const Options& options) {
  command.require_operator();
  const auto all = std::make_shared<Workload>(Workload{command.site(), command.state().nodes()});
  if (options.has("-history")) {
    for_each_job(
        command, Time{}, [all, known = std::map<Demand, std::uint32_t>()](Command& listing, const Job& job) mutable {
          if (!job.ended || job.tasks_started == 0) return;
          Demand demand = *job.demand;
          demand.reservation.clear();
          const auto [entry, is_new] = known.try_emplace(demand, all->demands.size());
          if (is_new) all->demands.push_back(std::move(demand));
          const auto arrival = std::chrono::floor<Seconds>(arrival_of(listing.backend, job).time_since_epoch());
          for (const auto& [task, run] : latest_runs(listing.backend, job, job.tasks()))
            all->arrivals.push_back({number(job.id), arrival, run.elapsed(listing.now), entry->second});
        });
  }
  command.afterwards([all](Command& done) {
    const std::string bytes = encode(*all);
    for (std::size_t at = 0; at < bytes.size(); at += max_file_size)
      done.replies.emplace_back(Output{1, bytes.substr(at, max_file_size)});
  });
}

}  // namespace oneq::native
