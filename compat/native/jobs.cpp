#include "compat/jobs.hpp"

#include <boost/json.hpp>

#include "compat/native/commands.hpp"
#include "compat/reasons.hpp"

namespace oneq::native {
namespace {

namespace json = boost::json;

std::string_view state_of(const State& state, const Job& job, Time now) {
  static constexpr std::array<std::string_view, 8> names{"queued",  "held",      "deferred", "error",
                                                         "running", "suspended", "stopping", "finished"};
  if (job.ended) return job.failed.empty() ? "finished" : "failed";
  const Index task = job.running.empty() ? job.waiting.front() : job.running.front();
  return names.at(static_cast<std::size_t>(task_state(state, job, task, now)));
}

}  // namespace

void jobs(Command& command, const Options& options) {
  constexpr std::string_view row = "{:<7} {:<8} {:<16.16} {:<10} {:<9} {}\n";
  const bool as_json = options.has("-json");
  as_json ? command.out("[") : command.out(row, "JOB", "DIALECT", "NAME", "OWNER", "STATE", "WHERE OR WHY");
  const auto since = options.has("-all") ? std::optional(Time{}) : std::nullopt;
  for_each_job(command, since, [as_json, row, first = true](Command& listing, const Job& job) mutable {
    const auto runs = latest_runs(listing.backend, job,
                                  job.running.empty() ? job.tasks().lowest(job.ended ? 1 : 0) : job.running.lowest(1));
    const Run* run = runs.empty() ? nullptr : &runs.begin()->second;
    const std::string reason =
        job.waiting.empty() ? job.remark : join(waiting_reasons(listing.backend, job, {}, listing.now), "; ");
    const std::string_view state = state_of(listing.state(), job, listing.now);
    const std::string_view dialect = facts(job.description.dialect).name;
    if (!as_json) {
      std::string where = run != nullptr ? describe_allocation(run->allocation) : reason;
      if (job.is_array())
        where =
            fmt::format("{} of {} tasks done; {}", (job.tasks() - job.unfinished()).size(), job.tasks().size(), where);
      return listing.out(fmt::runtime(row), number(job.id), dialect, job.description.name, job.demand.owner, state,
                         where);
    }
    const json::object tasks{{"total", job.tasks().size()},
                             {"waiting", job.waiting.size()},
                             {"running", job.running.size()},
                             {"failed", job.failed.size()}};
    const json::object listed{{"id", number(job.id)},
                              {"dialect", dialect},
                              {"name", job.description.name},
                              {"owner", job.demand.owner},
                              {"state", state},
                              {"queue", queue_of(job, run)},
                              {"slots", run != nullptr ? run->allocation.slots() : job.demand.request.least_slots()},
                              {"hosts", json::value_from(run != nullptr ? run->allocation.hosts() : Names{})},
                              {"tasks", tasks},
                              {"reason", reason}};
    listing.out("{}{}", std::exchange(first, false) ? "" : ",", json::serialize(listed));
  });
  if (as_json) command.then([](Command& listing) { return listing.out("]\n"), Command::Next::done; });
}

}  // namespace oneq::native
