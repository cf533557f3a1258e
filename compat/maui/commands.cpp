// Maui's commands. They describe jobs of every dialect.

#include "compat/maui/commands.hpp"

#include "compat/pbs/commands.hpp"
#include "compat/pbs/listing.hpp"
#include "compat/prospects.hpp"
#include "compat/reasons.hpp"
#include "parsers/requests.hpp"

namespace oneq::maui {
namespace {

using pbs::Listed;

Amount walltime_of(const Job& job) { return job.demand.request.limits.walltime.value_or(no_limit); }

std::string name_of(const Site& site, const Listed& listed) {
  return std::string(cut(pbs::job_id_text(site, listed.job, listed.task), '.').first);
}

std::string_view state_of(const Listed& listed) {
  static const std::map<char, std::string_view> names{{'R', "Running"},  {'E', "Running"}, {'S', "Suspended"},
                                                      {'Q', "Idle"},     {'H', "Hold"},    {'W', "NotQueued"},
                                                      {'C', "Completed"}};
  return names.at(listed.state);
}

std::string features_of(const Host& host) {
  Names features = host.node().declared.properties;
  for (const std::string& feature : host.tuning.properties) add_once(features, feature);
  return features.empty() ? "[NONE]" : fmt::format("[{}]", fmt::join(features, "]["));
}

std::string_view state_of(const Machine& machine) {
  if (!machine.up()) return "Down";
  if (machine.node.offline || machine.node.leaving) return machine.runs.empty() ? "Drained" : "Draining";
  if (machine.runs.empty()) return "Idle";
  return machine.busy_slots.size() >= machine.node.declared.slots ? "Busy" : "Running";
}

Amount load_of(const Machine& machine) {
  const Value* load = machine.load ? find_in(*machine.load, "load_short") : nullptr;
  return load != nullptr ? load->amount : 0;
}

struct Section {
  /// Idle jobs are shown in the order in which they would start.
  std::multimap<Rank, std::string> ranked;
  std::string rows;
  std::uint64_t count = 0;
};

void print_activity(Command& command, std::uint64_t jobs) {
  std::uint64_t slots = 0;
  std::uint64_t busy_slots = 0;
  std::uint64_t nodes = 0;
  std::uint64_t busy_nodes = 0;
  for (const auto& [id, machine] : command.state().machines) {
    if (machine.runs.empty() && (!machine.up() || machine.node.offline)) continue;
    slots += machine.node.declared.slots;
    busy_slots += machine.busy_slots.size();
    ++nodes;
    busy_nodes += machine.runs.empty() ? 0 : 1;
  }
  const auto percent = [](std::uint64_t part, std::uint64_t whole) {
    return whole == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  };
  command.out(
      "\n{:>6} Active {:<5} {:>4} of {:>4} Processors Active ({:.2f}%)\n{:20}{:>4} of {:>4} Nodes Active      "
      "({:.2f}%)\n\n",
      jobs, jobs == 1 ? "Job" : "Jobs", busy_slots, slots, percent(busy_slots, slots), "", busy_nodes, nodes,
      percent(busy_nodes, nodes));
}

void print_queue(Command& command, const Options& options, const std::array<Section, 3>& sections) {
  constexpr std::string_view columns = "JOBNAME            USERNAME      STATE  PROC {:>11} {:>20}\n\n";
  const bool all = !options.has("r") && !options.has("i") && !options.has("b");
  const auto& [active, idle, blocked] = sections;
  if (all || options.has("r")) {
    command.out("ACTIVE JOBS--------------------\n{}{}", fmt::format(columns, "REMAINING", "STARTTIME"), active.rows);
    print_activity(command, active.count);
  }
  if (all || options.has("i")) {
    command.out("IDLE JOBS----------------------\n{}{}\n{}\n\n", fmt::format(columns, "WCLIMIT", "QUEUETIME"),
                idle.rows, counted_noun(idle.count, "Idle Job"));
  }
  if (all || options.has("b"))
    command.out("BLOCKED JOBS----------------\n{}{}\n", fmt::format(columns, "WCLIMIT", "QUEUETIME"), blocked.rows);
  command.out("Total Jobs: {}   Active Jobs: {}   Idle Jobs: {}   Blocked Jobs: {}\n",
              active.count + idle.count + blocked.count, active.count, idle.count, blocked.count);
}

void showq(Command& command, const Options& options) {
  const auto sections = std::make_shared<std::array<Section, 3>>();
  for_each_job(
      command, std::nullopt,
      [sections, user = options.value("u"), held_by_rule = std::map<Demand, bool>()](Command& listing,
                                                                                     const Job& job) mutable {
        if (user && job.demand.owner != *user) return;
        const LiveJob& live = listing.state().jobs.at(job.id);
        const bool may_be_limited = live.ticket && !listing.layout().limits.empty();
        if (may_be_limited && !held_by_rule.contains(job.demand))
          held_by_rule[job.demand] =
              listing.backend.scheduler().diagnose(job.demand, {}, listing.now).is_held_by_rule();
        const bool limited = may_be_limited && held_by_rule.at(job.demand);
        const Rank rank = live.ticket ? rank_of(Ranker(listing.state(), listing.now), live) : Rank{};
        pbs::visit_lines(listing, job, job.unfinished(), [&](const Listed& listed) {
          const Run* run = pbs::started_run(listed);
          Section& section = sections->at(run != nullptr ? 0 : listed.state == 'Q' && !limited ? 1 : 2);
          const Amount left =
              walltime_of(job) - (run != nullptr ? static_cast<Amount>(run->elapsed(listing.now).count()) : 0);
          (&section == &sections->at(1) ? section.ranked.emplace(rank, "")->second : section.rows) += fmt::format(
              "{:<18} {:>8} {:>10} {:>5} {:>11}  {}\n", name_of(listing.site(), listed), job.demand.owner,
              state_of(listed), run != nullptr ? run->allocation.slots() : job.demand.request.least_slots(),
              span_text(left), listing.time_text(run != nullptr ? run->started : job.submitted, short_date));
          ++section.count;
        });
      });
  command.then([sections, options](Command& listing) {
    for (const auto& [rank, row] : sections->at(1).ranked) sections->at(1).rows += row;
    return print_queue(listing, options, *sections), Command::Next::done;
  });
}

void describe_job(Command& command, const Listed& listed) {
  const Job& job = listed.job;
  const Demand& demand = job.demand;
  const Run* run = pbs::started_run(listed);
  const std::string service = service_of(ranking_of(command.site()), demand);
  command.out("\n\nchecking job {}\n\nState: {}\nCreds:  user:{}  group:{}  class:{}  qos:{}\n",
              name_of(command.site(), listed), state_of(listed), demand.owner, demand.group, queue_of(job, run),
              service.empty() ? "DEFAULT" : service);
  command.out("WallTime: {} of {}\nSubmitTime: {}\n",
              span_text(run != nullptr ? static_cast<Amount>(run->elapsed(command.now).count()) : 0),
              span_text(walltime_of(job)), command.time_text(job.submitted, short_date));
  if (run != nullptr) command.out("StartTime: {}\n", command.time_text(run->started, short_date));
  command.out("\nTotal Tasks: {}\n", demand.request.least_slots());
  for (std::size_t index = 0; index < demand.request.chunks.size(); ++index) {
    const Chunk& chunk = demand.request.chunks[index];
    Names features;
    chunk.where.for_each_leaf([&](const Condition& leaf) {
      if (leaf.kind == Condition::Kind::label) features.push_back(leaf.name);
    });
    command.out(
        "\nReq[{}]  TaskCount: {}  Partition: ALL\nMemory >= {:.0f}M\nOpsys: [NONE]  Arch: [NONE]  Features: [{}]\n",
        index, std::uint64_t{chunk.least} * chunk.slots, chunk.memory / mebibyte,
        features.empty() ? "NONE" : join(features, "]["));
  }
  if (run != nullptr) {
    command.out("Allocated Nodes:\n");
    for (const Share& share : run->allocation.shares) command.out("[{}:{}]", share.host, share.slots.size());
    command.out("\n");
  }
  if (listed.state == 'H') command.out("\nHolds:    {}\n", pbs::hold_letters(command.state(), listed));
  if (const Plan* plan = command.backend.scheduler().protected_plan(job.id)) {
    const Time end = plan->start < some_day ? plan->start + Seconds{std::llround(walltime_of(job))} : never;
    command.out("\nReservation '{}' ({} -> {}  Duration: {})\n", number(job.id), span_between(command.now, plan->start),
                span_between(command.now, end), span_text(walltime_of(job)));
  }
  if (listed.state == 'Q' && !job.waiting.empty()) {
    command.out("\njob cannot run: {}\n", join(waiting_story(command, job, listed.task), "\n"));
  } else if (const std::string comment = pbs::comment_on(command, listed); !comment.empty()) {
    command.out("\n{}\n", replace_all(comment, "Not Running: ", "job cannot run: "));
  }
  command.out("\n");
}

void checkjob(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no job is named");
  for (const std::string& operand : options.operands) {
    const pbs::Target target = pbs::find_target(command, operand);
    if (!command.may_see(*target.job)) command.require_control_of(*target.job);
    const auto tasks = target.task ? std::optional(target.tasks()) : std::nullopt;
    pbs::visit_lines(command, *target.job, tasks, [&](const Listed& listed) { describe_job(command, listed); });
  }
}

const Host& host_named(const Command& command, const std::string& name) {
  const Machine* machine = command.state().find_machine(name);
  if (machine == nullptr) refuse(Refusal::Kind::usage, "cannot locate node '{}'", name);
  return command.layout().host(machine->node.id);
}

Amount memory_in_use(const Command& command, const Host& host) {
  return command.state().ledger().used(
      {Meter::Kind::node_memory, static_cast<std::uint32_t>(&host - command.layout().hosts.data())});
}

std::string classes_of(const Command& command, const Host& host, char gap) {
  std::string classes;
  for (const std::uint32_t index : host.instances) {
    const Instance& instance = command.layout().instances[index];
    const Amount used =
        command.state().ledger().used(queue_meter(command.layout(), instance, Meter::Kind::queue_slots));
    classes += fmt::format("[{}{}{}:{}]", instance.queue->name, gap, instance.slots - used, instance.slots);
  }
  return classes.empty() ? "[NONE]" : classes;
}

void checknode(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no node is named");
  for (const std::string& name : options.operands) {
    const Host& host = host_named(command, name);
    const Machine& machine = *host.machine;
    const Node& node = machine.node;
    command.out("\n\nchecking node {}\n\nState: {:>9}\n", node.name, state_of(machine));
    command.out("Configured Resources: PROCS: {}  MEM: {:.0f}M  SWAP: {:.0f}M\n", node.declared.slots,
                node.total_memory().value_or(0) / mebibyte, node.hardware ? node.hardware->swap / mebibyte : 0);
    command.out("Dedicated  Resources: PROCS: {}  MEM: {:.0f}M\n", machine.busy_slots.size(),
                memory_in_use(command, host) / mebibyte);
    command.out("Opsys:         linux  Arch:      {}\nSpeed:      {:.2f}  Load:       {:.3f} (ProcSpeed: {})\n",
                node.hardware ? node.hardware->architecture : "[NONE]", host.speed(), load_of(machine), host.mhz());
    command.out("Partition:  {}\nFeatures:   {}\nClasses:    {}\n", host.tuning.partition.value_or("DEFAULT"),
                features_of(host), classes_of(command, host, ' '));
    Names jobs;
    for (const RunKey& key : machine.runs)
      jobs.push_back(name_of(command.site(), {*command.state().find_job(key.job), key.task}));
    if (!jobs.empty()) command.out("\nJobList:  {}\n", join(jobs, ","));
    if (!node.note.empty()) command.out("NOTE:  {}\n", node.note);
    command.out("\n");
  }
}

void diagnose(Command& command, const Options& options) {
  if (options.has("p")) return diagnose_priorities(command);
  if (options.has("f")) return diagnose_fair_share(command);
  if (!options.has("n"))
    refuse(Refusal::Kind::usage, "say what to diagnose: -n for nodes, -p for priorities or -f for fair share");
  const Host* only = options.operands.empty() ? nullptr : &host_named(command, options.operands[0]);
  command.out(
      "diagnosing node table ({} slots)\n{:<20} {:>8} {:>7} {:>13} {:>6} {:>6} {:>6} {:>3} {:>6} {:>3} {:<30} "
      "Features\n\n",
      command.layout().hosts.size(), "Name", "State", "Procs", "Memory", "Speed", "Opsys", "Arch", "Par", "Load", "Res",
      "Classes");
  ByName<int> states;
  for (const Host& host : command.layout().hosts) {
    if (only != nullptr && &host != only) continue;
    const Machine& machine = *host.machine;
    const Node& node = machine.node;
    const Amount memory = node.total_memory().value_or(0);
    const std::uint64_t free =
        node.declared.slots - std::min<std::uint64_t>(machine.busy_slots.size(), node.declared.slots);
    command.out("{:<20} {:>8} {:>3}:{:<3} {:>6.0f}:{:<6.0f} {:>6.2f} {:>6} {:>6.6} {:>3.3} {:>6.2f} {:03} {:<30} {}\n",
                node.name, state_of(machine), free, node.declared.slots,
                (memory - memory_in_use(command, host)) / mebibyte, memory / mebibyte, host.speed(), "linux",
                node.hardware ? node.hardware->architecture : "[NONE]", host.tuning.partition.value_or("DEFAULT"),
                load_of(machine), machine.runs.size(), classes_of(command, host, '_'), features_of(host));
    ++states[!machine.runs.empty() ? "active" : state_of(machine) == "Idle" ? "idle" : "down"];
  }
  command.out("\nTotal Nodes: {}  (Active: {}  Idle: {}  Down: {})\n",
              states["active"] + states["idle"] + states["down"], states["active"], states["idle"], states["down"]);
}

void canceljob(Command& command, const Options& options) {
  if (options.operands == Names{"ALL"}) return pbs::qdel(command, options);
  pbs::for_each_target(command, options, [&](const pbs::Target& target) {
    const std::string name = name_of(command.site(), {*target.job, target.task});
    command.backend.apply(event::Cancel{target.job->id, target.tasks(), command.who()});
    command.out("\n\njob '{}' cancelled\n\n", name);
  });
}

}  // namespace

std::string span_text(Amount seconds) {
  const auto days = static_cast<std::int64_t>(std::abs(seconds) / 86400);
  std::string text = print_duration(std::fmod(std::abs(seconds), 86400));
  if (days == 0 && std::abs(seconds) >= 3600 && text.starts_with('0')) text.erase(0, 1);
  return fmt::format("{}{}{}", seconds < 0 ? "-" : "", days > 0 ? fmt::format("{}:", days) : "", text);
}

std::string span_between(Time from, Time to) {
  if (to >= some_day || from >= some_day) return "INFINITY";
  return span_text(static_cast<Amount>(std::chrono::floor<Seconds>(to - from).count()));
}

std::vector<CommandRow> commands() {
  return {{"showq", torque_only, "b i r u:", "[-r|-i|-b] [-u user]", showq},
          {"checkjob", torque_only, "v", "[-v] JOB", checkjob},
          {"checknode", torque_only, "v", "[-v] NODE", checknode},
          {"diagnose", torque_only, "f n p", "-n [NODE] | -p | -f", diagnose},
          {"showstart", torque_only, "", "JOB", showstart},
          {"showbf", torque_only, "a: c: d: f: g: r: u:",
           "[-r procs] [-d duration] [-f feature] [-c class] [-u user] [-g group] [-a account]", showbf},
          {"showres", torque_only, "n", "[-n] [RESERVATION]...", showres},
          {"setres", torque_only, "a: c: d: e: f: g: n: q: r: s: u:",
           "[-s start] [-d duration|-e end] [-n name] [-u users] [-g groups] [-a accounts] [-c classes] [-q qos] [-f "
           "features] [-r PROCS=N] HOSTS|ALL|TASKS==N",
           setres},
          {"releaseres", torque_only, "", "RESERVATION...|ALL", releaseres},
          {"canceljob", torque_only, "", "JOB...|ALL", canceljob}};
}

}  // namespace oneq::maui
