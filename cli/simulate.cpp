#include <unistd.h>

#include "base/system.hpp"
#include "cli/answer.hpp"
#include "cli/tools.hpp"
#include "compat/personality.hpp"
#include "parsers/maui.hpp"
#include "parsers/nodes_file.hpp"
#include "parsers/values.hpp"
#include "replay/report.hpp"

namespace oneq {
namespace {

struct Simulation {
  std::string trace;
  std::optional<std::uint32_t> cores;
  std::optional<std::string> nodes_file;
  std::optional<std::string> maui_file;
  std::optional<std::string> policy;
  std::optional<unsigned> shuffle;
  std::optional<std::string> schedule;
  std::optional<std::string> plot;
};

Workload ask_server(bool with_history) {
  const auto answer = answer_to(make_invocation("oneq workload", with_history ? Names{"--history"} : Names{}));
  if (!answer) refuse("the server did not give its configuration");
  return decode<Workload>(*answer);
}

void replace_machine(const Simulation& given, Workload& workload) {
  workload.site = new_site(Dialect::torque, "head");
  workload.site.queues.front().hosts.reset();
  workload.nodes.clear();
  const std::vector<NodeEntry> entries = given.cores
                                             ? std::vector<NodeEntry>{{"machine", {*given.cores}}}
                                             : parse_nodes_file(read_file(*given.nodes_file), *given.nodes_file);
  for (const NodeEntry& entry : entries)
    workload.nodes.push_back({NodeId(workload.nodes.size() + 1), entry.name, entry.declared});
  for (Demand& demand : workload.demands) {
    demand.queue.clear();
    const auto slots = static_cast<std::uint32_t>(demand.request.least_slots());
    if (given.cores) demand.request = {.chunks = {{slots, slots}}, .limits = demand.request.limits};
  }
}

Workload prepare(const Simulation& given, Skipped& skipped) {
  const bool is_history = given.trace == "history";
  const bool has_machine = given.cores || given.nodes_file;
  Workload workload = is_history || !has_machine ? ask_server(is_history) : Workload{};
  if (!is_history) read_trace(given.trace, workload, skipped);
  const Queue* usual = find_named(workload.site.queues, workload.site.default_queue);
  if (!is_history && usual != nullptr && !usual->routes.value_or(false) && workload.site.dialect != Dialect::sge) {
    for (Demand& demand : workload.demands) demand.queue = usual->name;
  }
  if (has_machine) replace_machine(given, workload);
  if (given.maui_file) {
    MauiFile file = parse_maui(read_file(*given.maui_file), *given.maui_file);
    for (const std::string& line : file.unsupported) fmt::print(stderr, "{}\n", line);
    workload.site.policy = std::move(file.policy);
    workload.site.order.reset();
  }
  if (given.policy) workload.site.order = parse_order(*given.policy);
  if (given.shuffle) shuffle_weeks(workload, *given.shuffle);
  return workload;
}

void simulate(const Simulation& given) {
  Skipped skipped;
  const Workload workload = prepare(given, skipped);
  const bool is_watched = ::isatty(STDERR_FILENO) != 0;
  const std::vector<Replayed> jobs = replay(workload, skipped, [&](double part) {
    if (is_watched) fmt::print(stderr, "\rreplaying: {:.0f}%", 100 * part);
  });
  if (is_watched) fmt::print(stderr, "\r{:20}\r", "");
  for (const auto& [reason, count] : skipped) fmt::print("{:<23}{} {}\n", "skipped", count, reason);
  if (jobs.empty()) refuse("{} has no job that can be replayed", given.trace);
  std::uint64_t slots = 0;
  for (const Node& node : workload.nodes) slots += node.declared.slots;
  fmt::print("{:<23}{}\n{}", "policy", order_names.at(static_cast<std::size_t>(order_of(workload.site))),
             summary_of(jobs, slots));
  if (given.schedule) write_file(*given.schedule, schedule_as_csv(jobs), 0666);
  if (given.plot) write_file(*given.plot, plot_as_svg(jobs, slots), 0666);
}

}  // namespace

void add_simulate(CommandLine& line) {
  const auto given = std::make_shared<Simulation>();
  CLI::App* command = line.app.add_subcommand(
      "simulate", "Replay a workload through the scheduler, by default on this cluster's configuration");
  command->add_option("trace", given->trace, "A Standard Workload Format file, plain or gzip, or the word history")
      ->required();
  CLI::Option* cores = command->add_option("--cores", given->cores, "One machine of this many cores")
                           ->check(CLI::Range(1U, max_node_slots));
  command->add_option("--nodes", given->nodes_file, "The nodes of this file")->excludes(cores);
  command->add_option("--maui", given->maui_file, "A maui.cfg to try");
  command->add_option("--policy", given->policy, "default, fifo or weighted");
  command->add_option("--shuffle", given->shuffle, "Move each user's jobs by whole weeks, with this seed");
  command->add_option("--schedule", given->schedule, "Write job,submit,start,end to this file");
  command->add_option("--plot", given->plot, "Draw the result in this SVG file");
  command->callback([given] { simulate(*given); });
}

}  // namespace oneq
