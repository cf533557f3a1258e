// `oneq nodes`, `oneq jobs` and `oneq why`: the cluster in oneq's own terms.

#include <boost/json.hpp>

#include "compat/jobs.hpp"
#include "compat/personality.hpp"
#include "compat/reasons.hpp"
#include "parsers/requests.hpp"

namespace oneq::native {
namespace {

namespace json = boost::json;

void print_table(Command& command, const std::vector<Names>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Names& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const Names& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += fmt::format("{:{}}  ", row[column], widths[column]);
    command.out("{}\n", trim(line));
  }
}

std::string_view state_of(const Machine& machine) {
  if (machine.node.leaving) return "draining";
  if (machine.node.offline) return "offline";
  if (!machine.up) return "down";
  if (machine.runs.empty()) return "idle";
  return machine.busy_slots.size() >= machine.node.declared.slots ? "full" : "busy";
}

std::vector<std::pair<std::string_view, Names>> properties_by_source(const Host& host) {
  const Node& node = host.node();
  return {{"declared", node.declared.properties},
          {"maui.cfg", host.tuning.properties},
          {"reported", node.hardware ? node.hardware->properties : Names{}}};
}

void nodes(Command& command, const Options& options) {
  json::array listed;
  std::vector<Names> rows{{"NODE", "STATE", "SLOTS", "MEMORY", "GPUS", "PROPERTIES", "NOTE"}};
  const Layout& layout = command.layout();
  for (std::uint32_t index = 0; index < layout.hosts.size(); ++index) {
    const Host& host = layout.hosts[index];
    const Machine& machine = *host.machine;
    const Node& node = machine.node;
    const auto memory = static_cast<std::uint64_t>(node.total_memory().value_or(0));
    const auto memory_used =
        static_cast<std::uint64_t>(command.state().ledger().used({Meter::Kind::node_memory, index}));
    json::object sources;
    Names properties;
    for (const auto& [source, names] : properties_by_source(host)) {
      sources[source] = json::value_from(names);
      if (!names.empty()) properties.push_back(fmt::format("{} ({})", join(names, ","), source));
    }
    listed.push_back({{"name", node.name},
                      {"state", state_of(machine)},
                      {"slots", node.declared.slots},
                      {"slots_used", machine.busy_slots.size()},
                      {"memory_bytes", memory},
                      {"memory_used_bytes", memory_used},
                      {"gpus", node.gpus()},
                      {"gpus_used", machine.busy_gpus.size()},
                      {"mhz", host.mhz()},
                      {"speed", host.speed()},
                      {"properties", sources},
                      {"groups", json::value_from(host.groups)},
                      {"note", node.note}});
    rows.push_back({node.name, std::string(state_of(machine)),
                    fmt::format("{}/{}", machine.busy_slots.size(), node.declared.slots),
                    fmt::format("{:.1f}/{:.1f}G", static_cast<Amount>(memory_used) / gibibyte,
                                static_cast<Amount>(memory) / gibibyte),
                    fmt::format("{}/{}", machine.busy_gpus.size(), node.gpus()), join(properties, " "), node.note});
  }
  options.has("-json") ? command.out("{}\n", json::serialize(listed)) : print_table(command, rows);
  for (const std::string& problem : command.backend.problems()) command.err("{}\n", problem);
}

std::string_view state_of(const State& state, const Job& job, Time now) {
  static constexpr std::array<std::string_view, 8> names{"queued",  "held",      "deferred", "error",
                                                         "running", "suspended", "stopping", "finished"};
  if (job.ended) return job.failed.empty() ? "finished" : "failed";
  const Index task = job.running.empty() ? job.waiting.front() : job.running.front();
  return names.at(static_cast<std::size_t>(task_state(state, job, task, now)));
}

/// What is worked out for one job of a class holds for the rest of a slice of the listing.
struct ReasonCache {
  std::optional<Demand> demand;
  Time as_of{};
  std::string reason;

  const std::string& of(Command& command, const Job& job) {
    const bool ready = !command.state().jobs.at(job.id).ready.empty();
    if (!ready || as_of != command.now || demand != job.demand)
      reason = join(waiting_reasons(command.backend, job, {}, command.now), "; ");
    demand = ready ? std::optional(job.demand) : std::nullopt;
    as_of = command.now;
    return reason;
  }
};

void jobs(Command& command, const Options& options) {
  constexpr std::string_view row = "{:<7} {:<8} {:<16.16} {:<10} {:<9} {}\n";
  const bool as_json = options.has("-json");
  as_json ? command.out("[") : command.out(row, "JOB", "DIALECT", "NAME", "OWNER", "STATE", "WHERE OR WHY");
  const auto since = options.has("-all") ? std::optional(Time{}) : std::nullopt;
  for_each_job(
      command, since, [as_json, row, first = true, reasons = ReasonCache()](Command& listing, const Job& job) mutable {
        const auto runs = latest_runs(
            listing.backend, job, job.running.empty() ? job.tasks().lowest(job.ended ? 1 : 0) : job.running.lowest(1));
        const Run* run = runs.empty() ? nullptr : &runs.begin()->second;
        const std::string reason = job.waiting.empty() ? job.remark : reasons.of(listing, job);
        const std::string_view state = state_of(listing.state(), job, listing.now);
        const std::string_view dialect = facts(job.description.dialect).name;
        if (!as_json) {
          std::string where = run != nullptr ? describe_allocation(run->allocation) : reason;
          if (job.is_array())
            where = fmt::format("{} of {} tasks done; {}", (job.tasks() - job.unfinished()).size(), job.tasks().size(),
                                where);
          return listing.out(fmt::runtime(row), number(job.id), dialect, job.description.name, job.demand.owner, state,
                             where);
        }
        const json::object tasks{{"total", job.tasks().size()},
                                 {"waiting", job.waiting.size()},
                                 {"running", job.running.size()},
                                 {"failed", job.failed.size()}};
        const json::object listed{
            {"id", number(job.id)},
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

void explain_run(Command& command, const Job& job, const Run& run) {
  const std::string subject = job.is_array() ? fmt::format("Task {}", job.index_of(run.key.task))
                                             : fmt::format("Job {} ({})", number(job.id), job.description.name);
  command.out("{} {} on {} in queue {}", subject, run.ended ? "ran" : "runs", describe_allocation(run.allocation),
              queue_of(job, &run));
  if (!run.allocation.environment.empty()) command.out(", with parallel environment {}", run.allocation.environment);
  command.out(".\n");
  for (const Chunk& chunk : job.demand.request.chunks) {
    if (const std::string place = describe_place(chunk); !place.empty()) command.out("  - it asked for {}\n", place);
    if (chunk.memory > 0) command.out("  - it asked for {} of memory\n", print_size(chunk.memory, Notation::pbs));
  }
  if (run.suspended()) command.out("  - it is suspended {}\n", run.suspended_by_hand ? "by hand" : "with its queue");
  if (run.ended) command.out("  - it {}\n", describe_end(run));
}

void why(Command& command, const Options& options) {
  // Any dialect's way to write an id: 7, 7.head, 7[].head, 7[3], 7.3
  const Names parts = split(options.operands.at(0), ".[]");
  const std::optional<JobId> id = parts.empty() ? std::nullopt : job_number(parts[0]);
  const std::shared_ptr<const Job> job = id ? find_job(command.backend, *id) : nullptr;
  if (!job || !command.may_see(*job)) refuse("there is no job {}", options.operands[0]);
  IndexSet tasks = job->tasks();
  const bool one_task = job->description.array && parts.size() > 1 && is_number(parts[1]);
  if (one_task) tasks = job->description.array->tasks_in({parse_count(parts[1]), parse_count(parts[1])});
  if (tasks.empty()) refuse("job {} has no task {}", number(*id), parts[1]);

  if (job->is_array()) {
    command.out("Job {} ({}) has {}: {} waiting, {} running, {} failed.\n", number(*id), job->description.name,
                counted_noun(job->tasks().size(), "task"), job->waiting.size(), job->running.size(),
                job->failed.size());
  }
  constexpr std::uint64_t examples = 3;
  const IndexSet shown = tasks.size() <= examples
                             ? tasks
                             : (tasks & job->failed).lowest(examples) | (tasks & job->running).lowest(examples);
  for (const Index task : shown.elements()) {
    for (const auto& [same, run] : latest_runs(command.backend, *job, IndexSet::of(task)))
      explain_run(command, *job, run);
  }
  if (!(tasks & job->waiting).empty()) {
    command.out("Job {} ({}) waits:\n", number(*id), job->description.name);
    const auto task = one_task ? std::optional(tasks.front()) : std::nullopt;
    for (const std::string& reason : waiting_reasons(command.backend, *job, task, command.now))
      command.out("  - {}\n", reason);
  } else if (!job->remark.empty()) {
    command.out("Job {} ({}) was ended: {}.\n", number(*id), job->description.name, job->remark);
  }
}

}  // namespace

std::vector<CommandRow> commands() {
  return {{"oneq nodes", torque_only, "-json", "", nodes},
          {"oneq jobs", torque_only, "-json -all", "", jobs},
          {"oneq why", torque_only, "", "", why}};
}

}  // namespace oneq::native
