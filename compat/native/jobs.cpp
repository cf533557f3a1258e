#include "compat/jobs.hpp"

#include <boost/json.hpp>

#include "compat/job_walk.hpp"
#include "compat/json_text.hpp"
#include "compat/native/commands.hpp"
#include "compat/native/states.hpp"
#include "compat/phrases.hpp"
#include "compat/reasons.hpp"

namespace oneq::native {
namespace {

namespace json = boost::json;

bool runs_or_ran_on(Backend& backend, const Job& job, const Filter& hosts) {
  if (job.ended) {
    return std::ranges::any_of(latest_runs(backend, job, job.tasks()),
                               [&](const auto& entry) { return hosts.admits_any(entry.second.allocation.hosts()); });
  }
  const State& state = backend.state();
  for (auto run = state.runs.lower_bound({job.id}); run != state.runs.end() && run->first.job == job.id; ++run) {
    if (hosts.admits_any(run->second.allocation.hosts())) return true;
  }
  return false;
}

/// The columns are as wide as any row could need, since rows leave before the last is known.
class Rows {
 public:
  explicit Rows(const State& state) : id_width_(std::max<std::size_t>(std::to_string(state.next_job).size(), 7)) {
    for (const std::string& user : state.tally.users()) owner_width_ = std::max(owner_width_, user.size());
  }

  void print(Command& command, const std::array<std::string_view, 6>& cells) const {
    const std::string line = fmt::format("{:<{}} {:<8} {:<16.16} {:<{}} {} {}", cells[0], id_width_, cells[1], cells[2],
                                         cells[3], owner_width_, state_cell(command, cells[4], 9), cells[5]);
    command.out("{}\n", trim(line));
  }

 private:
  std::size_t id_width_;
  std::size_t owner_width_ = 10;
};

}  // namespace

void jobs(Command& command, const Options& options) {
  Names known{"finished", "failed"};
  known.insert(known.begin(), live_job_states.begin(), live_job_states.end());
  const Filter states = Filter::of_states(options, known);
  const bool as_json = options.has("-json");
  const Rows rows(command.state());
  if (as_json) {
    command.out("[");
  } else {
    rows.print(command, {"JOB", "DIALECT", "NAME", "OWNER", "STATE", "WHERE OR WHY"});
  }
  const bool with_finished =
      options.has("-all") || (options.has("-state") && states.admits_any({"finished", "failed"}));
  for_each_job(
      command, with_finished ? std::optional(Time{}) : std::nullopt,
      [as_json, rows, states, users = Filter(options, "-user"), names = Filter(options, "-name"),
       queues = Filter(options, "-queue"), hosts = Filter(options, "-node"),
       first = true](Command& listing, const Job& job) mutable {
        const std::string_view state = state_of(listing.state(), job, listing.now);
        if (!users.admits(job.demand->owner) || !names.admits(job.outline.name) || !states.admits(std::string(state)))
          return;
        if (!hosts.is_open() && !runs_or_ran_on(listing.backend, job, hosts)) return;
        const auto runs = latest_runs(
            listing.backend, job, job.running.empty() ? job.tasks().lowest(job.ended ? 1 : 0) : job.running.lowest(1));
        const Run* run = runs.empty() ? nullptr : &runs.begin()->second;
        if (!queues.admits(queue_of(job, run))) return;
        const std::string reason = job.waiting.empty() ? job.remark : join(waiting_reasons(listing, job), "; ");
        const std::string_view dialect = facts(job.outline.dialect).name;
        if (!as_json) {
          std::string where = run != nullptr ? describe_allocation(run->allocation) : reason;
          if (job.is_array())
            where = fmt::format("{} of {} tasks done; {}", (job.tasks() - job.unfinished()).size(), job.tasks().size(),
                                where);
          return rows.print(
              listing, {std::to_string(number(job.id)), dialect, job.outline.name, job.demand->owner, state, where});
        }
        const json::object tasks{{"total", job.tasks().size()},
                                 {"waiting", job.waiting.size()},
                                 {"running", job.running.size()},
                                 {"failed", job.failed.size()}};
        const json::object listed{
            {"id", number(job.id)},
            {"dialect", dialect},
            {"name", job.outline.name},
            {"owner", job.demand->owner},
            {"state", state},
            {"queue", queue_of(job, run)},
            {"slots", run != nullptr ? run->allocation.slots() : job.demand->request.least_slots()},
            {"hosts", json::value_from(run != nullptr ? run->allocation.hosts() : Names{})},
            {"tasks", tasks},
            {"reason", reason}};
        listing.out("{}{}", std::exchange(first, false) ? "" : ",", json_text(listed));
      });
  if (as_json) command.afterwards([](Command& listing) { listing.out("]\n"); });
}

}  // namespace oneq::native
