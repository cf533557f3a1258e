#include "compat/pbs/attributes.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

Attributes job_counts(const Command& command, StateCounts counts) {
  const bool pbspro = command.dialect == Dialect::pbspro;
  return {{"total_jobs", std::to_string(total_of(counts))},
          {"state_count", fmt::format("Transit:0 Queued:{} Held:{} Waiting:{} Running:{} Exiting:{} {}:{} ",
                                      counts['Q'], counts['H'], counts['W'], counts['R'] + counts['S'], counts['E'],
                                      pbspro ? "Begun" : "Complete", counts[pbspro ? 'B' : 'C'])}};
}

/// What a Torque node's own daemon reports.
std::string mom_status(const Command& command, const Machine& machine, const Hardware& hardware) {
  const Node& node = machine.node;
  const auto load = [&](std::string_view name) {
    const Value* value = machine.load ? find_in(*machine.load, name) : nullptr;
    return value != nullptr ? value->amount : 0;
  };
  const Amount memory = node.total_memory().value_or(0);
  const Amount available = std::min(load("mem_free"), memory) + load("swap_free");
  return fmt::format(
      "opsys=linux,uname={} "
      "{},arch={},ncpus={},physmem={:.0f}kb,totmem={:.0f}kb,availmem={:.0f}kb,loadave={:.2f},state={},rectime={}",
      hardware.system, hardware.architecture, hardware.architecture, node.cores(), memory / kibibyte,
      (memory + hardware.swap) / kibibyte, available / kibibyte, load("load_short"), "free", unix_time(command.now));
}

std::string jobs_on(const Command& command, const Machine& machine) {
  std::map<Index, std::string> by_slot;
  for (const RunKey& key : machine.runs) {
    const std::string id = job_id_text(command.site(), *command.state().find_job(key.job), key.task);
    for (const Share& share : command.state().runs.at(key).allocation.shares) {
      if (share.node != machine.node.id) continue;
      by_slot[share.slots.front()] = share.slots.text() + "/" + id;
      for (const Index slot : command.dialect == Dialect::pbspro ? share.slots.elements() : std::vector<Index>{})
        by_slot[slot] = fmt::format("{}/{}", id, slot);
    }
  }
  Names entries;
  for (auto& [slot, entry] : by_slot) entries.push_back(std::move(entry));
  return join(entries, command.dialect == Dialect::pbspro ? ", " : ",");
}

void add_assigned(const Command& command, Attributes& all, const Values& capacities, Meter meter) {
  for (const auto& [name, capacity] : capacities) {
    const Resource* resource = find_named(command.site().resources, meter.name = name);
    if (resource == nullptr || resource->consumed == Resource::Consumed::no) continue;
    const Amount used = command.state().ledger().used(meter);
    all.emplace_back("resources_assigned." + name, resource->type == ValueType::size ? print_size(used, Notation::pbs)
                                                                                     : fmt::format("{:.15g}", used));
  }
}

Attributes pbspro_node_status(Command& command, const Machine& machine) {
  const Node& node = machine.node;
  const std::uint32_t index = command.layout().index_of(node.id);
  Attributes all{{"Mom", node.name},
                 {"pbs_version", ONEQ_VERSION},
                 {"ntype", "PBS"},
                 {"state", node_state(command, machine)},
                 {"pcpus", std::to_string(node.declared.slots)}};
  if (!machine.runs.empty()) all.emplace_back("jobs", jobs_on(command, machine));
  Settings available = find_named(node_attributes(), "resources_available.")->read(node, command.site());
  available.insert({{"arch", "linux"},
                    {"host", node.name},
                    {"vnode", node.name},
                    {"ncpus", std::to_string(node.declared.slots)},
                    {"mem", fmt::format("{:.0f}kb", node.total_memory().value_or(0) / kibibyte)}});
  const bool has_devices = node.gpus() > 0 && available.try_emplace("ngpus", std::to_string(node.gpus())).second;
  for (const auto& [name, text] : available) all.emplace_back("resources_available." + name, text);
  all.emplace_back("resources_assigned.mem",
                   fmt::format("{:.0f}kb", command.state().ledger().memory_of(index).used / kibibyte));
  all.emplace_back("resources_assigned.ncpus", std::to_string(machine.busy_slots.size()));
  if (has_devices) all.emplace_back("resources_assigned.ngpus", std::to_string(machine.busy_gpus.size()));
  add_assigned(command, all, node.resources, {Meter::Kind::node_resource, index});
  if (!node.declared.properties.empty()) all.emplace_back("properties", join(node.declared.properties, ","));
  if (!node.note.empty()) all.emplace_back("comment", node.note);
  all.insert(all.end(), {{"resv_enable", "True"}, {"sharing", "default_shared"}});
  return all;
}

}  // namespace

Attributes server_status(Command& command) {
  const Site& site = command.site();
  Attributes all = settings_of(server_attributes(), site, site);
  const Attributes counts = job_counts(command, count_states(command)[""]);
  all.insert(all.begin() + 1, counts.begin(), counts.end());
  all.insert(all.begin(), {"server_state", site.scheduling ? "Active" : "Idle"});
  if (command.dialect == Dialect::pbspro)
    add_assigned(command, all, site.global_resources, {Meter::Kind::global_resource});
  all.emplace_back("pbs_version", ONEQ_VERSION);
  all.emplace_back("next_job_number", std::to_string(command.state().next_job));
  return all;
}

Attributes queue_status(Command& command, const Queue& queue, const StateCounts& jobs) {
  Attributes all = settings_of(queue_attributes(), queue, command.site());
  const Attributes counts = job_counts(command, jobs);
  all.insert(all.begin() + (queue.routes ? 1 : 0), counts.begin(), counts.end());
  return all;
}

std::string node_state(const Command& command, const Machine& machine) {
  const State& state = command.state();
  Names states;
  if (!machine.up()) states.emplace_back("down");
  if (machine.node.offline || machine.node.leaving) states.emplace_back("offline");
  const bool exclusive = std::ranges::any_of(machine.runs, [&](const RunKey& key) {
    return sharing_of(state.layout(), state.layout().host(machine.node.id), state.find_job(key.job)->demand->request) ==
           Sharing::exclusive;
  });
  if (exclusive || machine.busy_slots.size() >= machine.node.declared.slots)
    states.emplace_back(exclusive || command.dialect != Dialect::pbspro ? "job-exclusive" : "job-busy");
  return states.empty() ? "free" : join(states, ",");
}

Attributes node_status(Command& command, const Machine& machine) {
  if (command.dialect == Dialect::pbspro) return pbspro_node_status(command, machine);
  const Node& node = machine.node;
  Attributes all = settings_of(node_attributes(), node, command.site());
  all.front().second = node_state(command, machine);
  Attributes reported;
  if (!machine.runs.empty()) reported.emplace_back("jobs", jobs_on(command, machine));
  if (node.hardware && machine.up()) {
    reported.emplace_back("status", mom_status(command, machine, *node.hardware));
  }
  if (!node.declared.gpus && node.gpus() > 0) reported.emplace_back("gpus", std::to_string(node.gpus()));
  all.insert(std::ranges::find(all, "ntype", &Attributes::value_type::first) + 1, reported.begin(), reported.end());
  return all;
}

}  // namespace oneq::pbs
