#include "compat/sge/qconf.hpp"

#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/shares.hpp"
#include "parsers/grid_files.hpp"

namespace oneq::sge {
namespace {

const std::vector<QconfAction>& actions() {
  static const std::vector<QconfAction> all = [] {
    std::vector<QconfAction> both = other_actions();
    std::ranges::move(object_actions(), std::back_inserter(both));
    std::ranges::move(share_actions(), std::back_inserter(both));
    return both;
  }();
  return all;
}

std::vector<Entry> existing(const Command& command, const ObjectKind& kind, const std::string& name) {
  const Queue* queue = kind.name == "queue" ? find_queue(command.site(), name) : nullptr;
  std::vector<Entry> entries = kind.show(command.state(), queue != nullptr ? queue->name : name);
  if (entries.empty()) throw Refusal(fmt::format(fmt::runtime(kind.missing), name));
  return entries;
}

/// A queue as it is on one host.
std::vector<Entry> on_one_host(const Command& command, const ObjectKind& kind, const std::string& name) {
  const Machine* machine = command.state().find_machine(cut(name, '@').second);
  std::vector<Entry> entries = existing(command, kind, machine != nullptr ? std::string(cut(name, '@').first) : name);
  for (Entry& entry : entries) {
    const Overridden given = parse_overridden(entry.value);
    entry.value = command.layout()
                      .host(machine->node.id)
                      .setting(PerHost<std::string>{given.value, {given.overrides.begin(), given.overrides.end()}});
  }
  entries.at(1) = {"hostname", machine->node.name};
  return entries;
}

void show(Command& command, const ObjectKind& kind, const Names& values) {
  if (values.empty())
    return command.out("{}", entries_text(command, kind.blank(command.state(), "template"), kind.width));
  for (const std::string& pattern : split(values[0], ",")) {
    Names names = kind.names(command.state());
    std::erase_if(names, [&](const std::string& name) { return !matches(pattern, name); });
    for (const std::string& name : names.empty() ? Names{pattern} : names) {
      const bool instance = kind.name == "queue" && contains(name, '@');
      command.out("{}",
                  entries_text(command, instance ? on_one_host(command, kind, name) : existing(command, kind, name),
                               kind.width));
    }
  }
}

void put(Command& command, const ObjectKind& kind, const std::string& text, const std::string& file, bool adds) {
  const std::vector<Entry> entries = parse_object_file(text, file);
  const std::string name_key = kind.blank(command.state(), "")[0].key;
  const auto named = std::ranges::find(entries, name_key, &Entry::key);
  if (named == entries.end()) refuse("{}: the file has no {}", file, name_key);
  const std::string name = adds ? named->value : existing(command, kind, named->value)[0].value;
  if (adds && !kind.show(command.state(), name).empty()) refuse("{} \"{}\" already exists", kind.noun, name);
  reconfigure(command, [&](Change& change) { kind.put(change, name, entries); });
  command.err("{} {} \"{}\" {} {} list\n", command.who(), adds ? "added" : "modified", name, adds ? "to" : "in",
              kind.noun);
}

void edit(Command& command, const ObjectKind& kind, const Names& values, bool adds) {
  command.require_manager();
  const std::string name = values.empty() ? "template" : values[0];
  const std::vector<Entry> entries = adds ? kind.blank(command.state(), name) : existing(command, kind, name);
  put(command, kind, edited(command, entries_text(command, entries, kind.width)), "the edited file", adds);
}

void remove(Command& command, const ObjectKind& kind, const std::string& list) {
  for (const std::string& name : split(list, ",")) {
    try {
      const std::string own = existing(command, kind, name)[0].value;
      reconfigure(command, [&](Change& change) { kind.remove(change, own); });
    } catch (const Refusal& refusal) {
      personality().report(command, refusal);
      continue;
    }
    command.err("{} removed \"{}\" from {} list\n", command.who(), name,
                kind.list_on_removal.empty() ? kind.noun : kind.list_on_removal);
  }
}

const ObjectKind& kind_named(const std::string& name) {
  const ObjectKind* kind = find_named(object_kinds(), name);
  if (kind == nullptr) refuse("unknown object name \"{}\"; those are {}", name, join(names_of(object_kinds()), ", "));
  return *kind;
}

/// One of `-aattr`, `-mattr`, `-rattr` and `-dattr`, on the text of one key.
class AttributeEdit {
 public:
  AttributeEdit(Command& command, const ObjectKind& kind, char operation, std::string key)
      : command_(command), kind_(kind), operation_(operation), key_(std::move(key)), facts_(kind.facts(key_)) {}

  /// `target` may be `queue@host`.
  void apply(const std::string& target, std::string value) {
    const bool instance = kind_.name == "queue" && contains(target, '@');
    const std::string name(instance ? cut(target, '@').first : target);
    if (instance) value = fmt::format("[{}={}]", cut(target, '@').second, value);
    const std::vector<Entry> entries = existing(command_, kind_, name);
    const auto entry = std::ranges::find(entries, key_, &Entry::key);
    const std::string current = entry != entries.end() ? entry->value : "NONE";
    const std::string text = facts_.per_host ? combine_overrides(parse_overridden(current), parse_overridden(value))
                                             : combine(current, value);
    reconfigure(command_, [&](Change& change) { kind_.put(change, entries[0].value, {{key_, text}}); });
    command_.out("{} modified \"{}\" in {} list\n", command_.who(), name, kind_.noun);
  }

 private:
  std::string combine_overrides(Overridden current, const Overridden& given) {
    if (!given.value.empty()) current.value = combine(current.value, given.value);
    for (const auto& change : given.overrides) {
      const auto is_same = [&](const auto& own) { return same_host(own.first, change.first); };
      auto own = std::ranges::find_if(current.overrides, is_same);
      if (own == current.overrides.end()) own = current.overrides.emplace(own, change.first, "NONE");
      if (operation_ != 'd' || facts_.shape != Shape::word) own->second = combine(own->second, change.second);
      if (operation_ == 'd' && (facts_.shape == Shape::word || own->second == "NONE")) current.overrides.erase(own);
    }
    return current.text();
  }

  std::string combine(const std::string& current, const std::string& given) {
    if (facts_.shape == Shape::word && operation_ == 'd') refuse("{} always has a value; change it with -mattr", key_);
    if (facts_.shape == Shape::word || operation_ == 'r') return given;
    const auto identity = [&](std::string_view item) {
      const std::string_view name = cut(item, '=').first;
      const Machine* machine = key_ == "hostlist" ? command_.state().find_machine(name) : nullptr;
      const Resource* complex = facts_.shape == Shape::pairs ? find_complex(command_.site(), name) : nullptr;
      return machine != nullptr ? machine->node.name : complex != nullptr ? complex->name : std::string(name);
    };
    Names items = parse_name_list(current);
    for (const std::string& item : parse_name_list(given)) {
      const std::string wanted = identity(item);
      const auto found =
          std::ranges::find_if(items, [&](std::string_view each) { return cut(each, '=').first == wanted; });
      if (found == items.end()) {
        operation_ == 'd' ? command_.out("\"{}\" does not exist in \"{}\" of \"{}\"\n", item, key_, kind_.name)
                          : items.push_back(item);
      } else if (operation_ == 'a') {
        command_.out("No modification because \"{}\" already exists in \"{}\" of \"{}\"\n", wanted, key_, kind_.name);
      } else {
        if (operation_ == 'd') {
          items.erase(found);
        } else {
          *found = item;
        }
      }
    }
    return list_text(items, facts_.shape == Shape::pairs ? "," : " ");
  }

  Command& command_;
  const ObjectKind& kind_;
  char operation_;
  std::string key_;
  KeyFacts facts_;
};

/// Takes a host's or a group's overrides out of a queue.
void purge(Command& command, const Names& values) {
  const ObjectKind& kind = kind_named("queue");
  if (values[0] != "queue") refuse("-purge is for queues");
  const std::string name(cut(values[2], '@').first);
  const std::string where(cut(values[2], '@').second);
  std::vector<Entry> entries = existing(command, kind, name);
  for (Entry& entry : entries) {
    if (entry.key == "qname" || !matches_any(split(values[1], ","), entry.key)) continue;
    Overridden value = parse_overridden(entry.value);
    std::erase_if(value.overrides, [&](const auto& own) { return same_host(own.first, where); });
    Names hosts = parse_name_list(entry.value);
    std::erase_if(hosts, [&](const std::string& host) { return same_host(host, where); });
    entry.value = entry.key == "hostlist" ? list_text(hosts) : value.text();
  }
  reconfigure(command, [&](Change& change) { kind.put(change, entries[0].value, entries); });
  command.out("{} modified \"{}\" in {} list\n", command.who(), name, kind.noun);
}

void print_tree(Command& command, const std::string& name, std::size_t depth) {
  command.out("{:{}}{}\n", "", 3 * depth, name);
  if (const HostGroup* group = find_named(command.site().host_groups, name)) {
    for (const std::string& member : group->members) print_tree(command, member, depth + 1);
  }
}

void add_attribute_actions(std::vector<QconfAction>& all) {
  for (const char operation : std::string_view("amrd")) {
    all.push_back({fmt::format("{}attr::::", operation), [operation](Command& command, const Names& values) {
                     if (values[0] == "resource_quota") return change_quota(command, values[1], values[2], values[3]);
                     AttributeEdit change(command, kind_named(values[0]), operation, values[1]);
                     for (const std::string& target : split(values[3], ",")) change.apply(target, values[2]);
                   }});
    all.push_back(
        {fmt::format("{}attr:::", upper({&operation, 1})), [operation](Command& command, const Names& values) {
           for (const Entry& entry : parse_object_file(command.file(values[1]), values[1])) {
             AttributeEdit change(command, kind_named(values[0]), operation, entry.key);
             for (const std::string& target : split(values[2], ",")) change.apply(target, entry.value);
           }
         }});
  }
  all.push_back({"purge:::", purge});
}

std::set<std::string> hosts_of(const Queue& queue, const Site& site, const State& state) {
  Names hosts = resolve_hosts(site, queue.hosts.value_or(Names{}));
  if (!queue.hosts) {
    for (const auto& [id, machine] : state.machines) hosts.push_back(machine.node.name);
  }
  return {hosts.begin(), hosts.end()};
}

/// A host that joins a queue starts in the queue's initial state, whatever it was in when it last left.
void reset_new_instances(Change& change) {
  const Site& before = change.state.site;
  for (Queue& queue : change.site().queues) {
    const bool starts_disabled = queue.option("initial_state") == "disabled";
    if (!starts_disabled && queue.disabled_hosts.empty() && queue.suspended_hosts.empty() && queue.failed_hosts.empty())
      continue;
    const Queue* old = find_named(before.queues, queue.name);
    const std::set<std::string> members =
        old != nullptr ? hosts_of(*old, before, change.state) : std::set<std::string>{};
    for (const std::string& host : hosts_of(queue, change.site(), change.state)) {
      if (members.contains(host)) continue;
      set_member(queue.disabled_hosts, host, starts_disabled);
      std::erase(queue.suspended_hosts, host);
      queue.failed_hosts.erase(host);
    }
  }
}

}  // namespace

std::vector<QconfAction> object_actions() {
  std::vector<QconfAction> all;
  for (const ObjectKind& kind : object_kinds()) {
    const auto add = [&](std::string_view pattern, std::function<void(Command&, const Names&)> run) {
      all.push_back({fmt::format(fmt::runtime(pattern), kind.flag), std::move(run)});
    };
    add("s{}l", [&kind](Command& command, const Names& /*values*/) {
      print_names(command, kind.names(command.state()), kind.noun);
    });
    add("s{}?", [&kind](Command& command, const Names& values) { show(command, kind, values); });
    add("A{}:", [&kind](Command& command, const Names& values) {
      put(command, kind, command.file(values[0]), values[0], true);
    });
    add("M{}:", [&kind](Command& command, const Names& values) {
      put(command, kind, command.file(values[0]), values[0], false);
    });
    add("m{}:", [&kind](Command& command, const Names& values) { edit(command, kind, values, false); });
    // -au and -du are about a user set's members.
    if (kind.flag != "u")
      add("a{}?", [&kind](Command& command, const Names& values) { edit(command, kind, values, true); });
    add(kind.flag == "u" ? "dul:" : "d{}:",
        [&kind](Command& command, const Names& values) { remove(command, kind, values[0]); });
  }
  all.push_back({"shgrp_tree:", [](Command& command, const Names& values) {
                   print_tree(command, existing(command, kind_named("hostgroup"), values[0])[0].value, 0);
                 }});
  all.push_back({"shgrp_resolved:", [](Command& command, const Names& values) {
                   command.out("{}\n",
                               join(resolve_hosts(command.site(),
                                                  {existing(command, kind_named("hostgroup"), values[0])[0].value}),
                                    " "));
                 }});
  add_attribute_actions(all);
  return all;
}

void reconfigure(Command& command, const std::function<void(Change&)>& make) {
  command.require_manager();
  Change change{command.state(), {.site = command.site()}};
  make(change);
  reset_new_instances(change);
  change.site().ranking = derive_ranking(change.site());
  command.backend.apply(std::move(change.event));
}

std::string entries_text(Command& command, const std::vector<Entry>& entries, std::size_t width) {
  constexpr std::size_t longest_line = 79;
  const bool single_line = command.environment().contains("SGE_SINGLE_LINE");
  std::string text;
  for (const Entry& entry : entries) {
    std::string line = fmt::format("{:{}} ", entry.key, width);
    const std::size_t indent = line.size();
    // A command with arguments stays whole, so that editing its line with sed works.
    const bool foldable = !single_line && entry.value.find('/') == std::string::npos;
    for (std::string_view rest = entry.value; !rest.empty();) {
      const std::string_view item = rest.substr(0, std::min(rest.find_first_of(", "), rest.size() - 1) + 1);
      if (foldable && line.size() > indent && line.size() + item.size() >= longest_line) {
        text += fmt::format("{}{}\\\n", line, line.ends_with(' ') ? "" : " ");
        line.assign(indent, ' ');
      }
      line += item;
      rest.remove_prefix(item.size());
    }
    text += line + "\n";
  }
  return text;
}

std::string edited(Command& command, const std::string& text) {
  return command.supplied({Need::Kind::edited_text, "(edited)", text});
}

void print_names(Command& command, Names names, std::string_view noun) {
  if (names.empty()) refuse("no {} defined", noun);
  std::ranges::sort(names);
  command.out("{}\n", join(names, "\n"));
}

std::string qconf_flags() {
  std::string flags;
  for (const QconfAction& action : actions()) flags += action.spec + " ";
  return flags;
}

void qconf(Command& command, const Options& given) {
  if (given.given.empty()) refuse(Refusal::Kind::usage, "no option is given; see qconf -help");
  // The last flag's list may go on in further words.
  Options options = given;
  if (!options.operands.empty()) {
    if (options.given.back().values.empty())
      refuse(Refusal::Kind::usage, "\"{}\" follows no option", options.operands[0]);
    options.given.back().values.back() += "," + join(options.operands, ",");
  }
  // A need starts the command again, so all of them come before the first change.
  command.environment();
  for (const Option& option : options.given) {
    if (std::isupper(option.name[0]) == 0) continue;
    for (const std::string& file :
         split(option.values.at(option.name.ends_with("attr") ? 1 : 0), option.name.ends_with("conf") ? "," : ""))
      command.file(file);
  }
  for (const Option& option : options.given) {
    const auto named = [&](const QconfAction& action) {
      return action.spec.substr(0, action.spec.find_first_of(":?")) == option.name;
    };
    std::ranges::find_if(actions(), named)->run(command, option.values);
  }
}

}  // namespace oneq::sge
