#include "compat/pbs/qmgr_objects.hpp"

#include "compat/pbs/attributes.hpp"
#include "compat/personality.hpp"
#include "compat/resources.hpp"

namespace oneq::pbs {
namespace {

std::string quoted_if_needed(const std::string& value) {
  if (value.find_first_of(" \t,;#\"'[") == std::string::npos) return value;
  return '"' + replace_all(value, "\"", R"("'"'")") + '"';
}

bool is_wanted(const QmgrCommand& given, const std::string& attribute) {
  return given.changes.empty() || std::ranges::any_of(given.changes, [&](const QmgrChange& wanted) {
           return equal_ignoring_case(wanted.attribute, attribute) || attribute.starts_with(wanted.attribute + ".");
         });
}

template <class T>
void print_settings(Command& command, const QmgrCommand& given, const std::string& subject,
                    const AttributeTable<T>& table, const T& object) {
  for (const Attribute<T>& row : table) {
    for (const auto& [member, text] : row.read(object, command.site())) {
      const std::string name = std::string(row.name) + member;
      const char* sign = "=";
      for (const std::string& value : row.shape == Attribute<T>::Shape::list ? split(text, ",") : Names{text}) {
        if (is_wanted(given, name))
          command.out("set {} {} {} {}\n", subject, name, std::exchange(sign, "+="), quoted_if_needed(value));
      }
    }
  }
}

template <class T>
void print_object(Command& command, const QmgrCommand& given, std::string_view kind, const AttributeTable<T>& table,
                  const T& object) {
  command.out("#\n# Create and define {0} {1}\n#\ncreate {0} {1}\n", kind, object.name);
  print_settings(command, given, fmt::format("{} {}", kind, object.name), table, object);
}

}  // namespace

Names QmgrObjects::all_of(Object object) const {
  if (object == Object::queue) return names_of(command_.site().queues);
  if (object != Object::node) return names_of(command_.site().resources);
  Names names;
  for (const auto& [id, machine] : command_.state().machines) names.push_back(machine.node.name);
  return names;
}

const Machine& QmgrObjects::machine_named(const std::string& name) {
  const Machine* machine = command_.state().find_machine(subject = name);
  if (machine == nullptr) refuse("Unknown node");
  return *machine;
}

const Resource& resource_named(const Site& site, const std::string& name) {
  const Resource* resource = find_resource(site, name);
  if (resource == nullptr) refuse("Unknown resource");
  return *resource;
}

std::pair<std::string, Attributes> QmgrObjects::status_of(Object object, const std::string& name,
                                                          const ByName<StateCounts>& jobs) {
  const Site& site = command_.site();
  subject = name;
  if (object == Object::server) return {"Server " + site.server_name, server_status(command_)};
  if (object == Object::queue) {
    const Queue& queue = queue_named(site, name);
    const StateCounts* counts = find_in(jobs, queue.name);
    return {"Queue " + queue.name, queue_status(command_, queue, counts != nullptr ? *counts : StateCounts{})};
  }
  if (object == Object::node)
    return {"Node " + machine_named(name).node.name, node_status(command_, machine_named(name))};
  return {"Resource " + name, settings_of(resource_attributes(), resource_named(site, name), site)};
}

void QmgrObjects::list(const QmgrCommand& given, const Names& names) {
  const ByName<StateCounts> jobs = given.object == Object::queue ? count_states(command_) : ByName<StateCounts>{};
  for (const std::string& name : names) {
    const auto [title, attributes] = status_of(given.object, name, jobs);
    command_.out("{}\n", title);
    for (const auto& [attribute, value] : attributes) {
      if (is_wanted(given, attribute))
        command_.out("{}{} = {}\n", command_.dialect == Dialect::pbspro ? "    " : "\t", attribute, value);
    }
    command_.out("\n");
  }
}

void QmgrObjects::print(const QmgrCommand& given, const Names& names) {
  const Site& site = command_.site();
  const bool everything = given.object == Object::server && given.changes.empty();
  const auto chosen = [&](Object object) {
    if (everything) return all_of(object);
    return given.object == object ? names : Names{};
  };
  // Nothing is printed if a name is unknown.
  for (const std::string& name : names) {
    if (given.object == Object::queue) queue_named(site, subject = name);
    if (given.object == Object::node) machine_named(name);
  }
  for (const std::string& name : chosen(Object::resource))
    print_object(command_, given, "resource", resource_attributes(), resource_named(site, name));
  if (everything || given.object == Object::queue) command_.out("#\n# Create queues and set their attributes.\n#\n");
  for (const std::string& name : chosen(Object::queue))
    print_object(command_, given, "queue", queue_attributes(), queue_named(site, name));
  if (given.object == Object::node) {
    command_.out("#\n# Create nodes and set their properties.\n#\n");
    for (const std::string& name : names)
      print_object(command_, given, "node", node_attributes(), machine_named(name).node);
  }
  if (given.object != Object::server) return;
  command_.out("#\n# Set server attributes.\n#\n");
  print_settings(command_, given, "server", server_attributes(), site);
  if (is_wanted(given, "next_job_number")) command_.out("set server next_job_number = {}\n", command_.state().next_job);
  if (!everything) return;
  // What a new server has and this one lacks.
  if (!site.options.contains(setting::keep_completed)) command_.out("unset server keep_completed\n");
  if (find_named(site.queues, site.first_queue) == nullptr) {
    command_.out("delete queue {}\n", site.first_queue);
  } else if (site.default_queue.empty()) {
    command_.out("unset server default_queue\n");
  }
}

}  // namespace oneq::pbs
