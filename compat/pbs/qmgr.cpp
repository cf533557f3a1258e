#include "compat/pbs/qmgr.hpp"

#include "compat/pbs/attributes.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/resources.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq::pbs {
namespace {

using Verb = QmgrCommand::Verb;
using Object = QmgrCommand::Object;
using Operator = QmgrChange::Operator;

constexpr std::string_view help = R"(COMMAND OBJECT [NAME[,NAME...]] [ATTRIBUTE OP VALUE[,ATTRIBUTE OP VALUE...]]
  commands: active, create, delete, set, unset, list, print, help, quit
  objects:  server, queue, node, resource
  ops:      =, +=, -=
Commands and objects may be cut down to one letter, as in: s n n1 properties += ib
)";

template <class T>
const Attribute<T>& row_for(const AttributeTable<T>& table, const std::string& name) {
  for (const Attribute<T>& row : table) {
    const bool family = row.name.ends_with('.') && name.size() > row.name.size();
    if (equal_ignoring_case(family ? name.substr(0, row.name.size()) : name, row.name) &&
        (family || !row.name.ends_with('.')))
      return row;
  }
  refuse("Undefined or read-only attribute{}", suggestion(name, names_of(table)));
}

/// The whole new value that `+=` or `-=` leads to.
template <class T>
std::string combined(const Attribute<T>& row, const std::string& current, const QmgrChange& change) {
  using Shape = typename Attribute<T>::Shape;
  if (row.shape == Shape::word) refuse("+= and -= are for lists and numbers");
  if (row.shape == Shape::number) {
    const std::int64_t by = parse_count(change.value);
    return std::to_string(parse_count(current.empty() ? "0" : current) + (change.op == Operator::add ? by : -by));
  }
  Names items = split(current, ",");
  if (change.value.starts_with('[') && change.op != Operator::remove) return current + "," + change.value;
  for (const std::string& limit : split(change.value.starts_with('[') ? change.value : "", ", "))
    std::erase_if(items, [&](const std::string& each) {
      return each.starts_with(limit.substr(0, limit.find_first_of("=]")) + "=");
    });
  for (const std::string& item : split(change.value, ", ")) set_member(items, item, change.op == Operator::add);
  return join(items, ",");
}

std::string quoted_if_needed(const std::string& value) {
  if (value.find_first_of(" \t,;#\"'[") == std::string::npos) return value;
  return '"' + replace_all(value, "\"", R"("'"'")") + '"';
}

/// One run of qmgr, which remembers what is active.
class Manager {
 public:
  Manager(Command& command, bool is_script) : command_(command), is_script_(is_script) {}

  void run(const QmgrCommand& given) {
    if (given.verb == Verb::help) return command_.out("{}", help);
    subject_.clear();
    if (given.object == Object::hook)
      refuse("hooks are not supported; a prologue, an epilogue or a submit filter may do the same");
    if (given.object == Object::scheduler) return tune_scheduler(given);
    const Names names = names_for(given);
    if (given.verb == Verb::active) return activate(given, names);
    if (given.verb == Verb::list) return list(given, names);
    if (given.verb == Verb::print) return print(given, names);
    given.verb == Verb::create || given.verb == Verb::erase ? command_.require_manager() : command_.require_operator();

    SiteEdit site(command_.site());
    event::Reconfigure change;
    for (const std::string& name : names) {
      subject_ = name;
      if (given.object == Object::server) change_server(given, site, change);
      if (given.object == Object::queue) change_queue(given, name, site);
      if (given.object == Object::node) change_node(given, name, site, change);
      if (given.object == Object::resource) change_resource(given, name, site);
    }
    change.site = std::move(site.changed);
    command_.backend.apply(std::move(change));
  }

  [[nodiscard]] const std::string& subject() const { return subject_; }

 private:
  [[nodiscard]] Names all_of(Object object) const {
    if (object != Object::node)
      return object == Object::queue ? names_of(command_.site().queues) : names_of(command_.site().resources);
    Names names;
    for (const auto& [id, machine] : command_.state().machines) names.push_back(machine.node.name);
    return names;
  }

  Names names_for(const QmgrCommand& given) {
    subject_.clear();
    if (given.object == Object::server) {
      for (const std::string& name : given.names) queue_in_destination(command_.site(), "@" + name);
      return {""};
    }
    Names names;
    for (const std::string& written : given.names) {
      const std::string name = queue_in_destination(command_.site(), written);
      std::ranges::move(name.empty() ? all_of(given.object) : Names{name}, std::back_inserter(names));
    }
    if (!given.names.empty()) return names;
    if (const Names* active = find_in(active_, given.object)) return *active;
    if (given.verb == Verb::list || given.verb == Verb::print) return all_of(given.object);
    if (given.verb != Verb::active) refuse("No Active objects, nothing done; name one, or use the active command");
    return {};
  }

  void tune_scheduler(const QmgrCommand& given) {
    if (given.verb == Verb::list || given.verb == Verb::print)
      return command_.out("{}Sched default\n", given.verb == Verb::print ? "# " : "");
    command_.require_manager();
    if (given.verb == Verb::erase || (!given.names.empty() && given.names != Names{"default"}))
      refuse("there is one scheduler, named default");
    for (const QmgrChange& change : given.changes) {
      const bool is_tuning =
          contains(std::array{"sched_host", "sched_cycle_length", "sched_port", "sched_priv", "sched_log",
                              "scheduler_iteration", "log_events", "server_dyn_res_alarm", "state", "throughput_mode",
                              "job_run_wait", "opt_backfill_fuzzy", "pbs_version", "scheduling"},
                   change.attribute);
      if (!is_tuning) refuse("{}: this setting of PBS Pro's scheduler is not supported", change.attribute);
      command_.advise(change.attribute + " of the sched object has no effect in oneq");
    }
  }

  void activate(const QmgrCommand& given, const Names& names) {
    if (given.names.empty()) return command_.out("{}\n", join(names, ","));
    for (const std::string& name : names) status_of(given.object, name);
    active_[given.object] = names;
  }

  const Machine& machine_named(const std::string& name) {
    const Machine* machine = command_.state().find_machine(subject_ = name);
    if (machine == nullptr) refuse("Unknown node");
    return *machine;
  }

  static const Resource& resource_named(const Site& site, const std::string& name) {
    const Resource* resource = find_resource(site, name);
    if (resource == nullptr) refuse("Unknown resource");
    return *resource;
  }

  template <class T>
  void edit(const AttributeTable<T>& table, T& object, SiteEdit& site, const QmgrChange& change) {
    at_place(change.attribute, [&] {
      const Attribute<T>& row = row_for(table, change.attribute);
      if (row.guarded) command_.require_manager();
      if (has_control_characters(replace_all(change.value, "\t", " ")))
        refuse("a value cannot hold control characters");
      Edit edit{site, command_.dialect, change.attribute.substr(row.name.size())};
      // A saved configuration may give each entry of one limit with a plain =.
      const bool adds = change.op == Operator::assign && is_script_ && change.value.starts_with('[') &&
                        !limits_set_.emplace(subject_, change.attribute).second;
      if (change.op == Operator::assign) edit.text = change.value;
      if (adds || change.op == Operator::add || change.op == Operator::remove)
        edit.text = combined(row, setting_or(row.read(object, site.read()), edit.member), change);
      row.write(object, edit);
      if (row.inert) command_.advise(change.attribute + " is kept, and has no effect in oneq");
    });
  }

  void change_server(const QmgrCommand& given, SiteEdit& site, event::Reconfigure& event) {
    if (given.verb == Verb::create || given.verb == Verb::erase) refuse("a server is made with oneq up");
    for (const QmgrChange& change : given.changes) {
      if (change.attribute != "next_job_number") {
        edit(server_attributes(), site.write(), site, change);
      } else if (const auto next = static_cast<std::uint64_t>(parse_integer(change.value, 0, 1LL << 50));
                 !is_script_ || next > command_.state().next_job) {
        command_.require_manager();
        event.next_job = next;
      }
    }
  }

  void change_queue(const QmgrCommand& given, const std::string& name, SiteEdit& edited) {
    Site& site = edited.write();
    if (given.verb == Verb::create && find_named(site.queues, name) == nullptr) {
      check_object_name(name);
      site.queues.push_back({.name = name});
    } else if (given.verb == Verb::create && !(is_script_ && name == site.first_queue)) {
      // A saved configuration creates the queue that a new server already has.
      refuse("Queue already exists");
    }
    const std::string found = queue_named(site, name).name;
    if (given.verb == Verb::erase) {
      std::erase_if(site.queues, [&](const Queue& queue) { return queue.name == found; });
      if (site.default_queue == found) site.default_queue.clear();
      return;
    }
    for (const QmgrChange& change : given.changes)
      edit(queue_attributes(), *find_named(site.queues, found), edited, change);
  }

  void change_node(const QmgrCommand& given, const std::string& name, SiteEdit& site, event::Reconfigure& event) {
    if (given.verb == Verb::erase) return event.removed.push_back(machine_named(name).node.id);
    Node node{.name = name};
    if (given.verb != Verb::create) {
      node = machine_named(name).node;
    } else if (check_node_name(name); command_.state().find_machine(name) != nullptr) {
      refuse("Node name already exists");
    }
    for (const QmgrChange& change : given.changes) edit(node_attributes(), node, site, change);
    event.nodes.push_back(std::move(node));
  }

  void change_resource(const QmgrCommand& given, const std::string& name, SiteEdit& edited) {
    Site& site = edited.write();
    if (given.verb == Verb::create) {
      check_object_name(name);
      if (find_resource(site, name) != nullptr) refuse("Resource already exists");
      site.resources.push_back({.name = name,
                                .shortcut = name,
                                .type = ValueType::text,
                                .relation = Relation::equal,
                                .open_where_unstated = true});
    }
    const std::string found = resource_named(site, name).name;
    if (given.verb == Verb::erase)
      return void(std::erase_if(site.resources, [&](const Resource& each) { return each.name == found; }));
    for (const QmgrChange& change : given.changes)
      edit(resource_attributes(), *find_named(site.resources, found), edited, change);
  }

  /// The object's own name, and all that there is to list of it.
  std::pair<std::string, Attributes> status_of(Object object, const std::string& name) {
    const Site& site = command_.site();
    subject_ = name;
    if (object == Object::server) return {"Server " + site.server_name, server_status(command_)};
    if (object == Object::queue)
      return {"Queue " + queue_named(site, name).name, queue_status(command_, queue_named(site, name))};
    if (object == Object::node)
      return {"Node " + machine_named(name).node.name, node_status(command_, machine_named(name))};
    return {"Resource " + name, settings_of(resource_attributes(), resource_named(site, name), site)};
  }

  static bool is_wanted(const QmgrCommand& given, const std::string& attribute) {
    return given.changes.empty() || std::ranges::any_of(given.changes, [&](const QmgrChange& wanted) {
             return equal_ignoring_case(wanted.attribute, attribute) || attribute.starts_with(wanted.attribute + ".");
           });
  }

  void list(const QmgrCommand& given, const Names& names) {
    for (const std::string& name : names) {
      const auto [title, attributes] = status_of(given.object, name);
      command_.out("{}\n", title);
      for (const auto& [attribute, value] : attributes) {
        if (is_wanted(given, attribute))
          command_.out("{}{} = {}\n", command_.dialect == Dialect::pbspro ? "    " : "\t", attribute, value);
      }
      command_.out("\n");
    }
  }

  template <class T>
  void print_settings(const QmgrCommand& given, const std::string& subject, const AttributeTable<T>& table,
                      const T& object) {
    for (const Attribute<T>& row : table) {
      for (const auto& [member, text] : row.read(object, command_.site())) {
        const std::string name = std::string(row.name) + member;
        const char* sign = "=";
        for (const std::string& value : row.shape == Attribute<T>::Shape::list ? split(text, ",") : Names{text}) {
          if (is_wanted(given, name))
            command_.out("set {} {} {} {}\n", subject, name, std::exchange(sign, "+="), quoted_if_needed(value));
        }
      }
    }
  }

  template <class T>
  void print_object(const QmgrCommand& given, std::string_view kind, const AttributeTable<T>& table, const T& object) {
    command_.out("#\n# Create and define {0} {1}\n#\ncreate {0} {1}\n", kind, object.name);
    print_settings(given, fmt::format("{} {}", kind, object.name), table, object);
  }

  void print(const QmgrCommand& given, const Names& names) {
    const Site& site = command_.site();
    const bool everything = given.object == Object::server && given.changes.empty();
    const auto chosen = [&](Object object) {
      return everything ? all_of(object) : given.object == object ? names : Names{};
    };
    // Nothing is printed if a name is unknown.
    for (const std::string& name : given.object == Object::queue ? names : Names{}) queue_named(site, subject_ = name);
    for (const std::string& name : chosen(Object::resource))
      print_object(given, "resource", resource_attributes(), resource_named(site, name));
    if (everything || given.object == Object::queue) command_.out("#\n# Create queues and set their attributes.\n#\n");
    for (const std::string& name : chosen(Object::queue))
      print_object(given, "queue", queue_attributes(), queue_named(site, name));
    if (given.object == Object::node) {
      for (const std::string& name : names) machine_named(name);
      command_.out("#\n# Create nodes and set their properties.\n#\n");
      for (const std::string& name : names) print_object(given, "node", node_attributes(), machine_named(name).node);
    }
    if (given.object != Object::server) return;
    command_.out("#\n# Set server attributes.\n#\n");
    print_settings(given, "server", server_attributes(), site);
    if (is_wanted(given, "next_job_number"))
      command_.out("set server next_job_number = {}\n", command_.state().next_job);
    if (!everything) return;
    // What a new server has and this one lacks.
    if (!site.options.contains(setting::keep_completed)) command_.out("unset server keep_completed\n");
    if (find_named(site.queues, site.first_queue) == nullptr) command_.out("delete queue {}\n", site.first_queue);
  }

  Command& command_;
  bool is_script_;
  std::map<Object, Names> active_;
  std::set<std::pair<std::string, std::string>> limits_set_;
  std::string subject_;
};

/// Scripts that add and remove nodes read an answer for each, so one bad name must not stop the others.
std::vector<QmgrCommand> parts_of(const QmgrCommand& whole) {
  const bool adds_or_removes = whole.verb == Verb::create || whole.verb == Verb::erase;
  if (whole.object != Object::node || !adds_or_removes || whole.names.size() < 2) return {whole};
  std::vector<QmgrCommand> parts;
  QmgrCommand part = whole;
  for (const std::string& name : whole.names) {
    part.names = {name};
    parts.push_back(part);
  }
  return parts;
}

}  // namespace

std::function<void(const QmgrCommand&)> qmgr_script_runner(Command& command) {
  return [manager = std::make_shared<Manager>(command, true)](const QmgrCommand& given) { manager->run(given); };
}

void qmgr(Command& command, const Options& options) {
  for (const std::string& server : options.operands) queue_in_destination(command.site(), "@" + server);
  const bool is_script = !options.has("c");
  const std::string text = is_script ? command.supplied({Need::Kind::standard_input, "(input)"}) : *options.value("c");
  const auto complain = [&](const std::string& line) {
    if (!options.has("z")) command.err("{}\n", line);
    command.status = 1;
  };
  std::vector<QmgrCommand> commands;
  try {
    commands = parse_qmgr(text, is_script ? "input" : "command");
  } catch (const Refusal& refusal) {
    return complain(fmt::format("qmgr: {}", refusal.what()));
  }
  Manager manager(command, is_script);
  for (const QmgrCommand& each : commands) {
    if (options.has("e")) command.out("{}\n", each.text);
    if (each.verb == Verb::quit) break;
    for (const QmgrCommand& part : parts_of(each)) {
      try {
        if (!options.has("n")) manager.run(part);
      } catch (const Refusal& refusal) {
        const std::string_view kind = refusal.kind() == Refusal::Kind::forbidden       ? "Unauthorized Request: "
                                      : refusal.kind() == Refusal::Kind::unknown_queue ? "Unknown queue: "
                                                                                       : "";
        complain(fmt::format("qmgr obj={} svr=default: {}{}{}", manager.subject(), kind, refusal.what(),
                             is_script ? fmt::format(" (line {})", each.line) : ""));
        if (options.has("a")) return;
      }
    }
  }
}

}  // namespace oneq::pbs
