// A node, or the global host, as `qconf -se` shows it.
#include "compat/sge/complexes.hpp"
#include "compat/sge/fields.hpp"
#include "compat/sge/places.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq::sge {
namespace {

std::string load_values(const Node& node, const State& state) {
  const Machine* machine = node.name == "global" ? nullptr : state.find_machine(node.name);
  if (machine == nullptr || !machine->up()) return "NONE";
  const Host& host = state.layout().host(machine->node.id);
  Names items{"arch=" + host_architecture(host)};
  for (const Resource& complex : stock_complexes()) {
    if (const auto amount = host_amount(state.layout(), host, complex.name)) {
      items.push_back(complex.type == ValueType::size
                          ? fmt::format("{}={:.6f}M", complex.name, *amount / mebibyte)
                          : fmt::format("{}={:.{}f}", complex.name, *amount, complex.type == ValueType::real ? 6 : 0));
    }
  }
  if (!machine->sensed.empty()) items.push_back(print_values(state.site, machine->sensed));
  return join(items, ",");
}

const Fields<Node>& host_fields() {
  const auto measured = [](Node& /*node*/, Change& /*change*/, const std::string& /*text*/) {};
  static const Fields<Node> fields{
      option<Node>("load_scaling", "NONE", only_none),
      {"complex_values",
       {Shape::pairs},
       [](const Node& node, const State& state) {
         Values values = node.resources;
         if (node.options.contains(slots_are_stated)) values["slots"] = {0, std::to_string(node.declared.slots)};
         return print_values(state.site, values);
       },
       [](Node& node, Change& change, const std::string& text) {
         node.resources = parse_capacities(change, text);
         if (node.name == "global") return;
         // The option keeps the count that the node had before, to go back to.
         const auto before = node.options.extract(std::string(slots_are_stated));
         if (before) node.declared.slots = parse_count(before.mapped());
         if (const auto slots = node.resources.extract("slots")) {
           node.options[std::string(slots_are_stated)] = std::to_string(node.declared.slots);
           node.declared.slots =
               at_place("slots", [&] { return parse_integer(slots.mapped().text, 1, max_node_slots); });
         }
       }},
      {"load_values", {}, load_values, measured},
      {"processors",
       {},
       [](const Node& node, const State& /*state*/) {
         if (!node.hardware) return std::string("0");
         return std::to_string(node.cores());
       },
       measured},
      name_list<Node, &Node::access, &Access::allowed>("user_lists"),
      name_list<Node, &Node::access, &Access::denied>("xuser_lists"),
      name_list<Node, &Node::access, &Access::projects>("projects"),
      name_list<Node, &Node::access, &Access::denied_projects>("xprojects"),
      option<Node>("usage_scaling", "NONE", only_none),
      option<Node>("report_variables", "NONE")};
  return fields;
}

std::optional<Node> host_named(const State& state, const std::string& name) {
  if (name == "global")
    return Node{.name = name, .resources = state.site.global_resources, .access = state.site.global_access};
  const Machine* machine = state.find_machine(name);
  return machine != nullptr ? std::optional(machine->node) : std::nullopt;
}

void put_host(Change& change, const std::string& name, const std::vector<Entry>& entries) {
  const std::optional<Node> known = host_named(change.state, name);
  if (!known) check_node_name(name);
  Node node = known.value_or(Node{.name = name});
  apply_entries(host_fields(), "hostname", node, !known, change, entries);
  if (name != "global") return change.event.nodes.push_back(std::move(node));
  change.site().global_resources = std::move(node.resources);
  change.site().global_access = std::move(node.access);
}

void remove_host(Change& change, const std::string& name) {
  if (name == "global") refuse("the global host cannot be removed");
  const Layout& layout = change.state.layout();
  const Host& host = layout.host(change.state.find_machine(name)->node.id);
  for (const std::uint32_t index : host.instances) {
    const Queue& queue = *layout.instances[index].queue;
    if (queue.hosts) refuse("Host object \"{}\" is still referenced in cluster queue \"{}\".", name, queue.name);
  }
  change.event.removed.push_back(host.node().id);
}

}  // namespace

ObjectKind execution_hosts() {
  return {"exechost",
          "e",
          "exechost",
          "execution host",
          "denied: execution host \"{}\" does not exist",
          21,
          [](const State& state) { return names_of(state.nodes()); },
          [](const State& state, const std::string& name) {
            const std::optional<Node> node = host_named(state, name);
            return node ? entries_of(host_fields(), "hostname", *node, state) : std::vector<Entry>{};
          },
          [](const State& state, const std::string& name) {
            return entries_of(host_fields(), "hostname", Node{.name = name}, state);
          },
          put_host,
          remove_host,
          [](std::string_view key) { return field_named(host_fields(), key).facts; }};
}

}  // namespace oneq::sge
