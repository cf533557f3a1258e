#include "compat/sge/objects.hpp"

#include "compat/hosts.hpp"
#include "compat/resources.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/fields.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq::sge {
namespace {

void check_nobody_defaults_to(const Site& site, const std::string& project) {
  for (const UserRecord& user : site.users) {
    if (setting_or(user.options, "default_project") == project)
      refuse("project \"{}\" is still referenced by user \"{}\"", project, user.name);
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
    if constexpr (std::is_same_v<Object, Project>) check_nobody_defaults_to(change.site(), name);
    std::erase_if(change.site().*list, [&](const Object& each) { return each.name == name; });
  };
  kind.facts = [fields](std::string_view key) { return field_named(fields, key).facts; };
  return kind;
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

std::string user_set_types(const std::string& text) {
  const Names types = parse_name_list(upper(text));
  for (const std::string& type : types) {
    if (type != "ACL" && type != "DEPT") refuse("\"{}\" is not ACL or DEPT", type);
  }
  return list_text(types);
}

Field<UserRecord> default_project() {
  Field<UserRecord> field = option<UserRecord>("default_project", "NONE");
  field.parse = [keep = field.parse](UserRecord& user, Change& change, const std::string& text) {
    if (upper(text) != "NONE" && find_named(change.site().projects, text) == nullptr)
      refuse("project \"{}\" does not exist", text);
    keep(user, change, text);
  };
  return field;
}

}  // namespace

Values parse_capacities(Change& change, std::string_view text) {
  Values values = parse_values(change.site_so_far(), text);
  for (const auto& [name, value] : values) {
    if (name != counted::slots && find_resource(change.site_so_far(), name) == nullptr)
      change.site().resources.push_back(*find_complex(change.site_so_far(), name));
  }
  return values;
}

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

std::string one_host(const State& state, std::string_view text) {
  const Names hosts = host_list(state, text);
  if (hosts.size() != 1) refuse("\"{}\" is not the name of one host", text);
  return hosts[0];
}

Names known_hosts(const State& state, std::string_view text, const Names& already_listed) {
  Names hosts = host_list(state, text);
  const std::set<std::string_view> listed(already_listed.begin(), already_listed.end());
  for (const std::string& host : hosts) {
    if (host.starts_with('@') || state.find_machine(host) != nullptr || listed.contains(host) ||
        is_listed_host(state, admin_hosts, host))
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
          {option<UserSet>("type", "ACL", user_set_types), option<UserSet>("fshare", "0", a_count),
           option<UserSet>("oticket", "0", a_count), name_list<UserSet, &UserSet::members>("entries", ",")}),
      listed<Project>({"project", "prj", "project", "", "project \"{}\" does not exist", 0}, "name", &Site::projects,
                      {option<Project>("oticket", "0", a_count), option<Project>("fshare", "0", a_count),
                       name_list<Project, &Project::access, &Access::allowed>("acl"),
                       name_list<Project, &Project::access, &Access::denied>("xacl")}),
      listed<UserRecord>({"user", "user", "user", "", "{} is not known as user", 0}, "name", &Site::users,
                         {option<UserRecord>("oticket", "0", a_count), option<UserRecord>("fshare", "0", a_count),
                          option<UserRecord>("delete_time", "0", a_count), default_project()}),
      listed<Calendar>({"calendar", "cal", "calendar", "", "{} is not a calendar", 16}, "calendar_name",
                       &Site::calendars, {periods("year", &Calendar::dates), periods("week", &Calendar::week)}),
      execution_hosts()};
  return kinds;
}

}  // namespace oneq::sge
