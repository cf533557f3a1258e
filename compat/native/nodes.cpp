#include <boost/json.hpp>

#include "compat/hosts.hpp"
#include "compat/json_text.hpp"
#include "compat/native/commands.hpp"
#include "compat/native/states.hpp"

namespace oneq::native {
namespace {

namespace json = boost::json;

std::vector<std::pair<std::string_view, Names>> properties_by_source(const Host& host) {
  const Node& node = host.node();
  return {{"declared", node.declared.properties},
          {"maui.cfg", host.tuning.properties},
          {"reported", node.hardware ? node.hardware->properties : Names{}}};
}

/// Empty if it is down, or is the server's own machine.
std::string address_of(const Machine& machine) { return machine.up() ? machine.agent->address : ""; }

using Choice = std::function<bool(const Host&)>;

Choice choice_in(const Options& options) {
  return [states = Filter::of_states(options, {node_states.begin(), node_states.end()}),
          names = Filter(options, "-name"), properties = Filter(options, "-property")](const Host& host) {
    return states.admits(std::string(state_of(*host.machine))) && names.admits(host.node().name) &&
           (properties.is_open() || properties.admits_any({host.properties.begin(), host.properties.end()}) ||
            properties.admits_any({host.groups.begin(), host.groups.end()}));
  };
}

/// Free slots are those on nodes that take jobs.
void print_properties(Command& command, const Choice& is_chosen) {
  ByName<std::array<std::uint64_t, 3>> totals;
  for (const Host& host : command.layout().hosts) {
    if (!is_chosen(host)) continue;
    const Machine& machine = *host.machine;
    const std::uint64_t slots = machine.node.declared.slots;
    for (const std::string& property : host.properties) {
      auto& [nodes, free, all] = totals[property];
      ++nodes;
      free += machine.takes_jobs() ? slots - std::min(slots, machine.busy_slots.size()) : 0;
      all += slots;
    }
  }
  if (totals.empty()) return;
  std::vector<Names> rows{{"PROPERTY", "NODES", "FREE SLOTS", "ALL SLOTS"}};
  for (const auto& [property, counts] : totals)
    rows.push_back({property, std::to_string(counts[0]), std::to_string(counts[1]), std::to_string(counts[2])});
  command.out("\n");
  print_table(command, rows);
}

/// In Open MPI's form. Addresses come first, since the names may be in no DNS.
void print_host_file(Command& command, const Choice& is_chosen) {
  for (const Host& host : command.layout().hosts) {
    const Machine& machine = *host.machine;
    const Node& node = machine.node;
    if (!machine.takes_jobs() || !is_chosen(host)) continue;
    command.out("{} slots={} # {}\n", address_of(machine).empty() ? node.name : address_of(machine),
                node.declared.slots, node.name);
  }
}

std::uint64_t memory_used(const Command& command, const Host& host) {
  const std::uint32_t index = command.layout().index_of(host.node().id);
  return static_cast<std::uint64_t>(command.state().ledger().used({Meter::Kind::node_memory, index}));
}

void print_nodes_as_json(Command& command, const Choice& is_chosen) {
  json::array listed;
  for (const Host& host : command.layout().hosts) {
    if (!is_chosen(host)) continue;
    const Machine& machine = *host.machine;
    const Node& node = machine.node;
    json::object sources;
    for (const auto& [source, names] : properties_by_source(host)) sources[source] = json::value_from(names);
    listed.push_back({{"name", node.name},
                      {"state", state_of(machine)},
                      {"address", address_of(machine)},
                      {"cores", node.cores()},
                      {"slots", node.declared.slots},
                      {"slots_used", machine.busy_slots.size()},
                      {"memory_bytes", static_cast<std::uint64_t>(node.total_memory().value_or(0))},
                      {"memory_used_bytes", memory_used(command, host)},
                      {"gpus", node.gpus()},
                      {"gpus_used", machine.busy_gpus.size()},
                      {"mhz", host.mhz()},
                      {"speed", host.speed()},
                      {"properties", sources},
                      {"groups", json::value_from(host.groups)},
                      {"note", node.note}});
  }
  command.out("{}\n", json_text(listed));
}

/// Login hosts have neither a state nor properties to be chosen by.
std::vector<Names> login_host_rows(Command& command, const Options& options) {
  if (options.has("-state") || options.has("-property")) return {};
  const Filter names(options, "-name");
  std::vector<Names> rows;
  for (const Member& member : Registry(command.backend.store()).members()) {
    if (!member.login_only || !names.admits(member.name)) continue;
    const bool is_up = command.state().agents.contains(lower(member.name));
    rows.push_back({member.name, is_up ? "login" : "login,down", "", "", "", "", ""});
  }
  return rows;
}

void print_node_table(Command& command, const Options& options, const Choice& is_chosen) {
  std::vector<Names> rows{{"NODE", "STATE", "SLOTS", "MEMORY", "GPUS", "PROPERTIES", "NOTE"}};
  for (const Host& host : command.layout().hosts) {
    if (!is_chosen(host)) continue;
    const Machine& machine = *host.machine;
    const Node& node = machine.node;
    Names properties;
    for (const auto& [source, names] : properties_by_source(host)) {
      if (!names.empty()) properties.push_back(fmt::format("{} ({})", join(names, ","), source));
    }
    rows.push_back({node.name, std::string(state_of(machine)),
                    fmt::format("{}/{}", machine.busy_slots.size(), node.declared.slots),
                    fmt::format("{:.1f}/{:.1f}G", static_cast<Amount>(memory_used(command, host)) / gibibyte,
                                node.total_memory().value_or(0) / gibibyte),
                    fmt::format("{}/{}", machine.busy_gpus.size(), node.gpus()), join(properties, " "), node.note});
  }
  std::ranges::move(login_host_rows(command, options), std::back_inserter(rows));
  print_table(command, rows);
}

}  // namespace

void nodes(Command& command, const Options& options) {
  const Choice is_chosen = choice_in(options);
  if (options.has("-hostfile")) return print_host_file(command, is_chosen);
  if (options.has("-json")) {
    print_nodes_as_json(command, is_chosen);
  } else {
    print_node_table(command, options, is_chosen);
    print_properties(command, is_chosen);
  }
  for (const std::string& problem : command.backend.problems()) command.err("{}\n", problem);
}

}  // namespace oneq::native
