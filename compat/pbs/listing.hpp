#pragma once

// What PBS's listings say about a job.

#include "compat/pbs/ids.hpp"

namespace oneq::pbs {

using Attributes = std::vector<std::pair<std::string, std::string>>;

/// A line of a listing: a job, an array as a whole, or one task of an array.
struct Listed {
  const Job& job;
  std::optional<Index> task;
  /// The current or the last run, if it is about one task that has had one.
  const Run* run = nullptr;
  char state = 'Q';
};

/// Null if it waits, though it may have run before.
inline const Run* started_run(const Listed& listed) {
  return contains(std::string_view("QHW"), listed.state) ? nullptr : listed.run;
}

/// Calls `visit` with the job's line, or with `tasks` one for each of those.
void visit_lines(Command& command, const Job& job, const std::optional<IndexSet>& tasks,
                 const std::function<void(const Listed&)>& visit);
/// Since when finished jobs are listed unasked; empty if they never are.
std::optional<Time> listed_since(const Command& command);
/// Whether a finished job is still within its queue's `keep_completed`.
bool is_still_listed(const Command& command, const Job& job);

std::string job_name(const Job& job, std::optional<Index> task, Dialect dialect);
std::string hold_letters(const State& state, const Listed& listed);
std::string exec_host(const Allocation& allocation, Dialect dialect);
std::string exec_vnode(const Request& request, const Allocation& allocation);
Settings resources_used(const Run& run, Time now);
Settings origin_variables(const Site& site, const Job& job, const Description& description);
/// Why it waits, or what is worth knowing of how it ended.
std::string comment_on(Command& command, const Listed& listed);
/// XML has its times as numbers.
Attributes job_attributes(Command& command, const Listed& listed, bool for_xml);

/// `    name = value`, folded as the dialect does unless `unfolded`.
void print_attribute(Command& command, std::string_view name, std::string_view value, bool unfolded);

/// Jobs by state letter.
using StateCounts = std::map<char, std::uint64_t>;
/// For each queue, and under no name for the server.
ByName<StateCounts> count_states(Command& command);
std::uint64_t total_of(const StateCounts& counts);

}  // namespace oneq::pbs
