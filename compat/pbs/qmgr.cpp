#include "compat/pbs/qmgr.hpp"

#include "compat/batches.hpp"
#include "compat/pbs/attributes.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/qmgr_objects.hpp"
#include "compat/pbs/request.hpp"
#include "compat/resources.hpp"
#include "compat/submitting.hpp"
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
    const bool is_family = row.name.ends_with('.');
    if (is_family && name.size() <= row.name.size()) continue;
    if (equal_ignoring_case(is_family ? name.substr(0, row.name.size()) : name, row.name)) return row;
  }
  refuse("Undefined or read-only attribute{}", suggestion(name, names_of(table)));
}

std::string combined_amount(ValueType type, const std::string& current, const QmgrChange& change) {
  const Amount by = parse_value(change.value, type, Notation::pbs).amount;
  const Amount sum = parse_value(current, type, Notation::pbs).amount + (change.op == Operator::add ? by : -by);
  if (sum < 0 && type != ValueType::integer) refuse("the amount cannot be negative");
  return print_value({sum, fmt::format("{}", sum)}, type, Notation::pbs);
}

/// The whole new value that `+=` or `-=` leads to.
template <class T>
std::string combined(const Attribute<T>& row, const Edit& edit, const std::string& current, const QmgrChange& change) {
  using Shape = typename Attribute<T>::Shape;
  if (row.shape == Shape::number) return combined_amount(ValueType::integer, current.empty() ? "0" : current, change);
  const Resource* resource = find_resource(edit.site.read(), edit.member);
  const bool holds_list = resource != nullptr && setting_or(resource->options, "pbs type") == "string_array";
  if (row.shape == Shape::word && !holds_list) {
    const ValueType type = edit.member.empty() ? ValueType::text : resource_type(edit.site.read(), edit.member);
    if (type == ValueType::text || type == ValueType::host || type == ValueType::boolean)
      refuse("+= and -= are for lists and numbers");
    if (current.empty()) refuse("it has no value to change; give it one with =");
    return combined_amount(type, current, change);
  }
  const bool are_limits = change.value.starts_with('[');
  if (are_limits && change.op != Operator::remove) return current + "," + change.value;
  Names items = split(current, ",");
  const Names given = split(change.value, ", ");
  // A limit is removed by whom it is for, whatever its value.
  const auto holder = [](const std::string& limit) { return limit.substr(0, limit.find_first_of("=]")); };
  std::set<std::string> holders;
  if (are_limits) std::ranges::transform(given, std::inserter(holders, holders.end()), holder);
  std::erase_if(items, [&](const std::string& each) { return holders.contains(holder(each)); });
  set_members(items, given, change.op == Operator::add);
  return join(items, ",");
}

template <class T>
bool is_list(const AttributeTable<T>& table, const std::string& name) {
  const Attribute<T>* row = nullptr;
  return !is_refused([&] { row = &row_for(table, name); }) && row->shape == Attribute<T>::Shape::list;
}

/// Whether a line only edits the site or deletes nodes, and finds its objects whatever the lines before it have made.
bool can_join_a_batch(const QmgrCommand& given) {
  const bool names_its_objects = !given.names.empty() && std::ranges::none_of(given.names, [](const std::string& name) {
    return contains(name, '@');
  });
  if (given.object == Object::node) return given.verb == Verb::erase && names_its_objects;
  return (given.verb == Verb::create || given.verb == Verb::set || given.verb == Verb::unset) &&
         (given.object == Object::server ||
          ((given.object == Object::queue || given.object == Object::resource) && names_its_objects));
}

/// One run of qmgr, which remembers what is active.
class Manager {
 public:
  Manager(Command& command, bool is_script) : command_(command), is_script_(is_script) {}

  /// One line of any kind, or several that can join a batch, as one change.
  void run(std::span<const QmgrCommand> lines) {
    const QmgrCommand& first = lines.front();
    if (first.verb == Verb::help) return command_.out("{}", help);
    objects_.subject.clear();
    if (first.object == Object::hook)
      refuse("hooks are not supported; a prologue, an epilogue or a submit filter may do the same");
    if (first.object == Object::scheduler) return tune_scheduler(first);
    if (first.verb == Verb::active) return activate(first, names_for(first));
    if (first.verb == Verb::list) return objects_.list(first, names_for(first));
    if (first.verb == Verb::print) return objects_.print(first, names_for(first));

    SiteEdit site(command_.site());
    event::Reconfigure change;
    limits_being_set_.clear();
    while (!lines.empty()) {
      const std::size_t count = lines_for_one_list(lines);
      QmgrCommand given = lines.front();
      for (const QmgrCommand& more : lines.subspan(1, count - 1)) given.changes[0].value += "," + more.changes[0].value;
      lines = lines.subspan(count);
      change_objects(given, site, change);
    }
    if (std::set(change.removed.begin(), change.removed.end()).size() < change.removed.size()) refuse("Unknown node");
    change.site = std::move(site.changed);
    command_.backend.apply(std::move(change));
    limits_set_.merge(limits_being_set_);
  }

  [[nodiscard]] const std::string& subject() const { return objects_.subject; }

 private:
  void change_objects(const QmgrCommand& given, SiteEdit& site, event::Reconfigure& change) {
    const Names names = names_for(given);
    if (given.verb == Verb::create || given.verb == Verb::erase) {
      command_.require_manager();
    } else {
      command_.require_operator();
    }
    for (const std::string& name : names) {
      objects_.subject = name;
      if (given.object == Object::server) change_server(given, site, change);
      if (given.object == Object::queue) change_queue(given, name, site);
      if (given.object == Object::node) change_node(given, name, site, change);
      if (given.object == Object::resource) change_resource(given, name, site);
    }
  }

  Names names_for(const QmgrCommand& given) {
    if (given.object == Object::server) {
      for (const std::string& name : given.names) queue_in_destination(command_.site(), "@" + name);
      return {""};
    }
    Names names;
    for (const std::string& written : given.names) {
      const std::string name = queue_in_destination(command_.site(), written);
      std::ranges::move(name.empty() ? objects_.all_of(given.object) : Names{name}, std::back_inserter(names));
    }
    if (!given.names.empty()) return names;
    if (const Names* active = find_in(active_, given.object)) return *active;
    if (given.verb == Verb::list || given.verb == Verb::print) return objects_.all_of(given.object);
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
    for (const std::string& name : names) objects_.status_of(given.object, name);
    active_[given.object] = names;
  }

  template <class T>
  void edit(const AttributeTable<T>& table, T& object, SiteEdit& site, const QmgrChange& change) {
    const Attribute<T>* family = find_named(table, lower(change.attribute) + ".");
    if (family != nullptr && change.op == Operator::none) {
      for (const auto& [member, text] : family->read(object, site.read()))
        edit(table, object, site, {std::string(family->name) + member});
      return;
    }
    at_place(change.attribute, [&] {
      const Attribute<T>& row = row_for(table, change.attribute);
      if (row.guarded || names_a_program(change.attribute)) command_.require_manager();
      if (has_control_characters(replace_all(change.value, "\t", " ")))
        refuse("a value cannot hold control characters");
      Edit edit{site, command_.dialect, resource_name(site.read(), change.attribute.substr(row.name.size()))};
      // A saved configuration may give each entry of one limit with a plain =.
      const bool adds = change.op == Operator::assign && is_script_ && change.value.starts_with('[') &&
                        (limits_set_.contains({objects_.subject, change.attribute}) ||
                         !limits_being_set_.emplace(objects_.subject, change.attribute).second);
      if (change.op == Operator::assign) edit.text = change.value;
      if (adds || change.op == Operator::add || change.op == Operator::remove) {
        edit.text = combined(row, edit, setting_or(row.read(object, site.read()), edit.member), change);
        if (edit.text->empty()) edit.text.reset();
      }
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
                 !is_script_ || next > event.next_job.value_or(command_.state().next_job)) {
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
    if (given.verb == Verb::erase) return event.removed.push_back(objects_.machine_named(name).node.id);
    Node node{.name = name};
    if (given.verb != Verb::create) {
      node = objects_.machine_named(name).node;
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
      site.resources.push_back(plain_resource(name));
    }
    const std::string found = resource_named(site, name).name;
    if (given.verb == Verb::erase) {
      std::erase_if(site.resources, [&](const Resource& each) { return each.name == found; });
      return;
    }
    for (const QmgrChange& change : given.changes)
      edit(resource_attributes(), *find_named(site.resources, found), edited, change);
  }

  Command& command_;
  QmgrObjects objects_{command_};
  bool is_script_;
  std::map<Object, Names> active_;
  /// By object and attribute: in the changes that were made, and in the one in the making.
  std::set<std::pair<std::string, std::string>> limits_set_;
  std::set<std::pair<std::string, std::string>> limits_being_set_;
};

std::string_view heading_of(const Refusal& refusal) {
  if (refusal.kind() == Refusal::Kind::forbidden) return "Unauthorized Request: ";
  return refusal.kind() == Refusal::Kind::unknown_queue ? "Unknown queue: " : "";
}

/// Scripts that add and remove nodes read an answer for each, so one bad name must not stop the others.
void add_parts(QmgrCommand whole, std::vector<QmgrCommand>& parts) {
  const bool adds_or_removes = whole.verb == Verb::create || whole.verb == Verb::erase;
  if (whole.object != Object::node || !adds_or_removes || whole.names.size() < 2)
    return parts.push_back(std::move(whole));
  for (const std::string& name : std::exchange(whole.names, {})) {
    parts.emplace_back(whole).names = {name};
    whole.text.clear();  // it is echoed once
  }
}

}  // namespace

std::size_t lines_for_one_list(std::span<const QmgrCommand> lines) {
  const QmgrCommand& first = lines.front();
  const auto is_like_first = [&](const QmgrCommand& line) {
    if (line.verb != Verb::set || line.changes.size() != 1 || line.object != first.object || line.names != first.names)
      return false;
    const QmgrChange& own = line.changes[0];
    const QmgrChange& usual = first.changes[0];
    return (own.op == Operator::add || own.op == Operator::remove) && own.op == usual.op &&
           own.attribute == usual.attribute && !own.value.empty() &&
           own.value.starts_with('[') == usual.value.starts_with('[');
  };
  if (!can_join_a_batch(first) || first.object == Object::resource || !is_like_first(first) ||
      !(first.object == Object::server ? is_list(server_attributes(), first.changes[0].attribute)
                                       : is_list(queue_attributes(), first.changes[0].attribute)))
    return 1;
  return std::ranges::find_if_not(lines, is_like_first) - lines.begin();
}

std::function<void(std::span<const QmgrCommand>)> qmgr_script_runner(Command& command) {
  return
      [manager = std::make_shared<Manager>(command, true)](std::span<const QmgrCommand> lines) { manager->run(lines); };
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
    for (QmgrCommand& whole : parse_qmgr(text, is_script ? "input" : "command")) add_parts(std::move(whole), commands);
  } catch (const Refusal& refusal) {
    return complain(fmt::format("qmgr: {}", refusal.what()));
  }
  Manager manager(command, is_script);
  const auto run = [&](std::span<const QmgrCommand> lines) {
    for (const QmgrCommand& line : lines) {
      if (options.has("e") && !line.text.empty()) command.out("{}\n", line.text);
    }
    if (!options.has("n") && lines.front().verb != Verb::quit) manager.run(lines);
  };
  const auto report = [&](const QmgrCommand& line, const Refusal& refusal) {
    complain(fmt::format("qmgr obj={} svr=default: {}{}{}", manager.subject(), heading_of(refusal), refusal.what(),
                         is_script ? fmt::format(" (line {})", line.line) : ""));
    return !options.has("a");
  };
  for (std::span<const QmgrCommand> rest = commands; !rest.empty();) {
    const auto count = std::max<std::size_t>(std::ranges::find_if_not(rest, can_join_a_batch) - rest.begin(), 1);
    if (!in_batches(command, rest.first(count), run, report) || rest.front().verb == Verb::quit) return;
    rest = rest.subspan(count);
  }
}

}  // namespace oneq::pbs
