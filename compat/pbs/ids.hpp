#pragma once

// Job ids as PBS writes them, and how it words a refusal.

#include "compat/jobs.hpp"

namespace oneq::pbs {

/// `7`, `7.head`, `7[]`, `7[3].head@head`
struct JobRef {
  JobId id{};
  std::optional<Index> index;
};

std::optional<JobRef> parse_job_ref(const Site& site, std::string_view text);
std::string job_id_text(const Site& site, const Job& job, std::optional<Index> task = {});

struct Target {
  std::shared_ptr<const Job> job;
  /// Set if the id named one task of an array.
  std::optional<Index> task;

  [[nodiscard]] IndexSet tasks() const { return task ? IndexSet::of(*task) : job->tasks(); }
};

/// Refuses an id that the dialect does not know. A finished job is still found for as long as there is history.
Target find_target(Command& command, const std::string& text);

/// Thrown for a finished job where PBS Pro wants a live one.
class JobHasFinished : public Refusal {
 public:
  explicit JobHasFinished(const std::string& id) : Refusal(id, Kind::wrong_state) {}
};

/// Acts on each operand that names an unfinished job of the caller's, and reports the others.
void for_each_target(Command& command, const Options& options, const std::function<void(const Target&)>& act);

/// Runs `action`, reporting a refusal without ending the command.
void reporting(Command& command, const std::function<void()>& action);
void report(Command& command, const Refusal& refusal);

/// `queue`, `queue@server` or `@server`; empty if no queue is named.
std::string queue_in_destination(const Site& site, std::string_view destination);
const Queue& queue_named(const Site& site, std::string_view name);

StatusCodes status_codes(Dialect dialect);

}  // namespace oneq::pbs
