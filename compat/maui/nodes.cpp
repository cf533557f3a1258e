#include "compat/maui/commands.hpp"

namespace oneq::maui {
namespace {

std::string features_of(const Host& host) {
  Names features = host.node().declared.properties;
  for (const std::string& feature : host.tuning.properties) add_once(features, feature);
  return features.empty() ? "[NONE]" : fmt::format("[{}]", fmt::join(features, "]["));
}

std::string_view machine_state(const Machine& machine) {
  if (!machine.up()) return "Down";
  if (machine.node.offline || machine.node.leaving) return machine.runs.empty() ? "Drained" : "Draining";
  if (machine.runs.empty()) return "Idle";
  return machine.busy_slots.size() >= machine.node.declared.slots ? "Busy" : "Running";
}

Amount load_of(const Machine& machine) {
  const Value* load = machine.load ? find_in(*machine.load, "load_short") : nullptr;
  return load != nullptr ? load->amount : 0;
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

}  // namespace

void checknode(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Refusal::Kind::usage, "no node is named");
  for (const std::string& name : options.operands) {
    const Host& host = host_named(command, name);
    const Machine& machine = *host.machine;
    const Node& node = machine.node;
    command.out("\n\nchecking node {}\n\nState: {:>9}\n", node.name, machine_state(machine));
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
      jobs.push_back(short_id(command.site(), *command.state().find_job(key.job), key.task));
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
                node.name, machine_state(machine), free, node.declared.slots,
                (memory - memory_in_use(command, host)) / mebibyte, memory / mebibyte, host.speed(), "linux",
                node.hardware ? node.hardware->architecture : "[NONE]", host.tuning.partition.value_or("DEFAULT"),
                load_of(machine), machine.runs.size(), classes_of(command, host, '_'), features_of(host));
    ++states[!machine.runs.empty() ? "active" : machine_state(machine) == "Idle" ? "idle" : "down"];
  }
  command.out("\nTotal Nodes: {}  (Active: {}  Idle: {}  Down: {})\n",
              states["active"] + states["idle"] + states["down"], states["active"], states["idle"], states["down"]);
}

}  // namespace oneq::maui
