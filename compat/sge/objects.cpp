#include "compat/sge/objects.hpp"

#include "compat/hosts.hpp"
#include "compat/resources.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/places.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"
#include "parsers/grid_files.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq::sge {
namespace {

template <class Object>
using Fields = std::vector<Field<Object>>;

template <class Object>
std::vector<Entry> entries_of(const Fields<Object>& fields, std::string_view name_key, const Object& object,
                              const State& state) {
  std::vector<Entry> entries{{std::string(name_key), object.name}};
  for (const Field<Object>& field : fields) {
    if (std::string text = field.print(object, state); !text.empty())
      entries.push_back({std::string(field.key), std::move(text)});
  }
  return entries;
}

template <class Object>
const Field<Object>& field_named(const Fields<Object>& fields, std::string_view key) {
  const auto found = std::ranges::find(fields, key, &Field<Object>::key);
  if (found != fields.end()) return *found;
  Names keys;
  for (const Field<Object>& field : fields) keys.emplace_back(field.key);
  refuse("unknown attribute name \"{}\"{}", key, suggestion(key, keys));
}

/// A value that reads as it did is left alone, so that a round trip through a file fixes nothing that was implied.
template <class Object>
void apply_entries(const Fields<Object>& fields, std::string_view name_key, Object& object, bool is_new, Change& change,
                   const std::vector<Entry>& entries) {
  const Object before = object;
  for (const Entry& entry : entries) {
    if (entry.key == name_key) continue;
    at_place(entry.place, [&] {
      const Field<Object>& field = field_named(fields, entry.key);
      if (!is_new && replace_all(entry.value, ", ", ",") == field.print(before, change.state)) return;
      at_place(entry.key, [&] { field.parse(object, change, entry.value); });
    });
  }
}

/// A kind of object that the site keeps in a list.
template <class Object>
ObjectKind listed(ObjectKind kind, std::string_view name_key, std::vector<Object> Site::*list,
                  const Fields<Object>& fields, Object usual = {}) {
  kind.names = [list](const State& state) { return names_of(state.site.*list); };
  kind.show = [=](const State& state, const std::string& name) {
    const Object* object = find_named(state.site.*list, name);
    return object != nullptr ? entries_of(fields, name_key, *object, state) : std::vector<Entry>{};
  };
  kind.blank = [=](const State& state, const std::string& name) {
    Object object = usual;
    object.name = name;
    return entries_of(fields, name_key, object, state);
  };
  kind.put = [=](Change& change, const std::string& name, const std::vector<Entry>& entries) {
    Object* object = find_named(change.site().*list, name);
    const bool is_new = object == nullptr;
    if (is_new) {
      constexpr bool is_group = std::is_same_v<Object, HostGroup>;
      if (is_group && !name.starts_with('@')) refuse("the name of a host group begins with @");
      check_object_name(std::string_view(name).substr(is_group ? 1 : 0));
      object = &(change.site().*list).emplace_back(usual);
      object->name = name;
    }
    apply_entries(fields, name_key, *object, is_new, change, entries);
  };
  kind.remove = [list](Change& change, const std::string& name) {
    std::erase_if(change.site().*list, [&](const Object& each) { return each.name == name; });
  };
  kind.facts = [fields](std::string_view key) { return field_named(fields, key).facts; };
  return kind;
}

template <class Object, auto... Path>
Field<Object> name_list(std::string_view key, std::string_view separator = " ") {
  return {
      key,
      {Shape::list},
      [separator](const Object& object, const State& /*state*/) { return list_text((object.*....*Path), separator); },
      [](Object& object, Change& /*change*/, const std::string& text) { (object.*....*Path) = parse_name_list(text); }};
}

using Tidy = std::string (*)(const std::string&);
std::string as_written(const std::string& text) { return text; }
std::string a_flag(const std::string& text) { return parse_boolean(text) ? "TRUE" : "FALSE"; }
std::string only_none(const std::string& text) {
  if (upper(text) != "NONE") refuse("this is not supported; write NONE");
  return "NONE";
}

template <class Object>
Field<Object> option(std::string_view key, std::string_view usual, Tidy tidy = as_written) {
  return {key,
          {},
          [=](const Object& object, const State& /*state*/) { return setting_or(object.options, key, usual); },
          [=](Object& object, Change& /*change*/, const std::string& text) {
            object.options[std::string(key)] = tidy(text);
          }};
}

const ByName<Spread> allocation_rules{
    {"$pe_slots", Spread::pack}, {"$fill_up", Spread::fill}, {"$round_robin", Spread::round_robin}};

Fields<ParallelEnvironment> environment_fields() {
  using Pe = ParallelEnvironment;
  return {{"slots",
           {},
           [](const Pe& pe, const State& /*state*/) { return std::to_string(pe.slots); },
           [](Pe& pe, Change& /*change*/, const std::string& text) { pe.slots = parse_count(text); }},
          name_list<Pe, &Pe::access, &Access::allowed>("user_lists"),
          name_list<Pe, &Pe::access, &Access::denied>("xuser_lists"),
          option<Pe>("start_proc_args", "NONE"),
          option<Pe>("stop_proc_args", "NONE"),
          {"allocation_rule",
           {},
           [](const Pe& pe, const State& /*state*/) {
             const auto named =
                 std::ranges::find_if(allocation_rules, [&](const auto& rule) { return rule.second == pe.spread; });
             return named != allocation_rules.end() ? named->first : std::to_string(pe.slots_per_host);
           },
           [](Pe& pe, Change& /*change*/, const std::string& text) {
             const Spread* named = find_in(allocation_rules, lower(text));
             if (named == nullptr && !is_number(text))
               refuse("\"{}\" is not $pe_slots, $fill_up, $round_robin or a number", text);
             pe.spread = named != nullptr ? *named : Spread::scatter;
             pe.slots_per_host = named != nullptr ? 1 : parse_count(text, 1);
           }},
          option<Pe>("control_slaves", "FALSE", a_flag),
          option<Pe>("job_is_first_task", "TRUE", a_flag),
          option<Pe>("urgency_slots", "min"),
          option<Pe>("accounting_summary", "FALSE", a_flag),
          option<Pe>("qsort_args", "NONE", only_none),
          option<Pe>("limit_to_one_qrsh_per_host", "", a_flag)};
}

Field<Calendar> periods(std::string_view key, std::vector<Calendar::Period> Calendar::*member) {
  Field<Calendar> field = option<Calendar>(key, "NONE");
  field.parse = [member, keep = field.parse](Calendar& calendar, Change& change, const std::string& text) {
    calendar.*member = parse_calendar_periods(text, member == &Calendar::dates);
    keep(calendar, change, text);
  };
  return field;
}

/// Marks a node whose slots were set as one of its `complex_values`.
constexpr std::string_view slots_are_stated = "complex_values slots";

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
         node.resources = parse_capacities(change.site(), text);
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
         return std::to_string(!node.hardware                 ? 0
                               : node.hardware->cores.empty() ? node.declared.slots
                                                              : node.hardware->cores.size());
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

ObjectKind execution_hosts() {
  return {"exechost",
          "e",
          "exechost",
          "execution host",
          "denied: execution host \"{}\" does not exist",
          21,
          [](const State& state) {
            Names names;
            for (const auto& [id, machine] : state.machines) names.push_back(machine.node.name);
            return names;
          },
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

}  // namespace

std::string list_text(const Names& names, std::string_view separator) {
  return names.empty() ? "NONE" : join(names, separator);
}

Names host_list(const State& state, std::string_view text) {
  Names hosts;
  std::set<std::string> seen;
  for (const std::string& name : parse_name_list(text)) {
    if (!name.starts_with('@')) check_node_name(name);
    const Machine* machine = state.find_machine(name);
    const std::string& own = machine != nullptr ? machine->node.name : name;
    if (seen.insert(own).second) hosts.push_back(own);
  }
  return hosts;
}

Names known_hosts(const State& state, std::string_view text, const Names& already_listed) {
  Names hosts = host_list(state, text);
  for (const std::string& host : hosts) {
    if (host.starts_with('@') || state.find_machine(host) != nullptr || is_listed_host(state, "admin", host) ||
        contains(already_listed, host))
      continue;
    refuse("unable to resolve host \"{0}\": it is no node; qconf -ah {0} announces one that is to come", host);
  }
  return hosts;
}

const std::vector<ObjectKind>& object_kinds() {
  static const std::vector<ObjectKind> kinds{
      listed<Queue>(
          {"queue", "q", "cluster queue", "", "No cluster queue or queue instance matches the phrase \"{}\"", 21},
          "qname", &Site::queues, queue_fields(),
          {.routes = false, .enabled = true, .started = true, .hosts = Names{}}),
      listed<ParallelEnvironment>({"pe", "p", "parallel environment", "", "{} is not a parallel environment", 18},
                                  "pe_name", &Site::environments, environment_fields(), {.spread = Spread::pack}),
      listed<HostGroup>({"hostgroup", "hgrp", "host group", "host group entry", "Host group \"{}\" does not exist", 0},
                        "group_name", &Site::host_groups,
                        {{"hostlist",
                          {Shape::list},
                          name_list<HostGroup, &HostGroup::members>("").print,
                          [](HostGroup& group, Change& change, const std::string& text) {
                            group.members = known_hosts(change.state, text, group.members);
                          }}}),
      listed<UserSet>(
          {"userset", "u", "userset", "", "access list \"{}\" doesn't exist", 7}, "name", &Site::user_sets,
          {option<UserSet>("type", "ACL"), option<UserSet>("fshare", "0", a_count),
           option<UserSet>("oticket", "0", a_count), name_list<UserSet, &UserSet::members>("entries", ",")}),
      listed<Project>({"project", "prj", "project", "", "project \"{}\" does not exist", 0}, "name", &Site::projects,
                      {option<Project>("oticket", "0", a_count), option<Project>("fshare", "0", a_count),
                       name_list<Project, &Project::access, &Access::allowed>("acl"),
                       name_list<Project, &Project::access, &Access::denied>("xacl")}),
      listed<UserRecord>(
          {"user", "user", "user", "", "{} is not known as user", 0}, "name", &Site::users,
          {option<UserRecord>("oticket", "0", a_count), option<UserRecord>("fshare", "0", a_count),
           option<UserRecord>("delete_time", "0", a_count), option<UserRecord>("default_project", "NONE")}),
      listed<Calendar>({"calendar", "cal", "calendar", "", "{} is not a calendar", 16}, "calendar_name",
                       &Site::calendars, {periods("year", &Calendar::dates), periods("week", &Calendar::week)}),
      execution_hosts()};
  return kinds;
}

std::string a_count(const std::string& text) { return std::to_string(parse_count(text)); }

}  // namespace oneq::sge
