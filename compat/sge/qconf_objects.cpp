// `qconf`'s flags for the objects that are files of keys and values.
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/places.hpp"
#include "compat/sge/qconf.hpp"
#include "parsers/grid_files.hpp"

namespace oneq::sge {
namespace {

std::vector<Entry> existing(const Command& command, const ObjectKind& kind, const std::string& name) {
  const Queue* queue = kind.name == "queue" ? find_queue(command.site(), name) : nullptr;
  std::vector<Entry> entries = kind.show(command.state(), queue != nullptr ? queue->name : name);
  if (entries.empty()) throw Refusal(fmt::format(fmt::runtime(kind.missing), name));
  return entries;
}

/// A queue as it is on one host.
std::vector<Entry> on_one_host(const Command& command, const ObjectKind& kind, const Instance& instance) {
  const Host& host = command.layout().host(instance);
  std::vector<Entry> entries = existing(command, kind, instance.queue->name);
  for (Entry& entry : entries) {
    const Overridden given = parse_overridden(entry.value);
    entry.value = host.setting(PerHost<std::string>{given.value, {given.overrides.begin(), given.overrides.end()}});
  }
  entries.at(1) = {"hostname", host.node().name};
  return entries;
}

void show(Command& command, const ObjectKind& kind, const Names& values) {
  if (values.empty())
    return command.out("{}", entries_text(command, kind.blank(command.state(), "template"), kind.width));
  for (const std::string& pattern : split(values[0], ",")) {
    if (kind.name == "queue" && contains(pattern, '@')) {
      const std::vector<const Instance*> instances = instances_matching(command.state(), pattern);
      if (instances.empty()) throw Refusal(fmt::format(fmt::runtime(kind.missing), pattern));
      for (const Instance* instance : instances)
        command.out("{}", entries_text(command, on_one_host(command, kind, *instance), kind.width));
      continue;
    }
    Names names = is_pattern(pattern) ? kind.names(command.state()) : Names{};
    std::erase_if(names, [&](const std::string& name) { return !matches(pattern, name); });
    for (const std::string& name : names.empty() ? Names{pattern} : names)
      command.out("{}", entries_text(command, existing(command, kind, name), kind.width));
  }
}

void put(Command& command, const ObjectKind& kind, const std::string& text, std::string_view file, bool adds) {
  const std::vector<Entry> entries = parse_object_file(text, file);
  const std::string name_key = kind.blank(command.state(), "")[0].key;
  const auto named = std::ranges::find(entries, name_key, &Entry::key);
  if (named == entries.end()) refuse("{}: the file has no {}", file, name_key);
  const std::string name = adds ? named->value : existing(command, kind, named->value)[0].value;
  if (adds && !kind.show(command.state(), name).empty()) refuse("{} \"{}\" already exists", kind.noun, name);
  reconfigure(command, [&](Change& change) { kind.put(change, name, entries); });
  command.err("{} {} {} list\n", command.who(), added_or_modified(adds, name), kind.noun);
}

void edit(Command& command, const ObjectKind& kind, const Names& values, bool adds) {
  command.require_manager();
  const std::string name = values.empty() ? "template" : values[0];
  const std::vector<Entry> entries = adds ? kind.blank(command.state(), name) : existing(command, kind, name);
  put(command, kind, edited(command, entries_text(command, entries, kind.width)), edited_file, adds);
}

void remove(Command& command, const ObjectKind& kind, const std::string& list) {
  for_each_word(command, split(list, ","), [&](const std::string& name) {
    const std::string own = existing(command, kind, name)[0].value;
    reconfigure(command, [&](Change& change) { kind.remove(change, own); });
    command.err("{} removed \"{}\" from {} list\n", command.who(), name,
                kind.list_on_removal.empty() ? kind.noun : kind.list_on_removal);
  });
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
      if (own == current.overrides.end()) {
        if (operation_ != 'd') current.overrides.emplace_back(change.first, combine("NONE", change.second));
      } else if (operation_ == 'd' && facts_.shape == Shape::word) {
        current.overrides.erase(own);
      } else {
        own->second = combine(own->second, change.second);
      }
    }
    return current.text();
  }

  std::string combine(const std::string& current, const std::string& given) {
    if (facts_.shape == Shape::word && operation_ == 'd') refuse("{} always has a value; change it with -mattr", key_);
    if (facts_.shape == Shape::word || operation_ == 'r') return given;
    if (operation_ == 'm' && upper(given) == "NONE") refuse("-mattr cannot empty the list {}; use -rattr", key_);
    const auto identity = [&](std::string_view item) -> std::string {
      const std::string_view name = cut(item, '=').first;
      const Machine* machine = key_ == "hostlist" ? command_.state().find_machine(name) : nullptr;
      if (machine != nullptr) return machine->node.name;
      const Resource* complex = facts_.shape == Shape::pairs ? find_complex(command_.site(), name) : nullptr;
      return complex != nullptr ? complex->name : std::string(name);
    };
    Names items = parse_name_list(current);
    for (const std::string& item : parse_name_list(given)) {
      const std::string wanted = identity(item);
      const auto found =
          std::ranges::find_if(items, [&](std::string_view each) { return cut(each, '=').first == wanted; });
      if (found == items.end() && operation_ == 'd') {
        command_.out("\"{}\" does not exist in \"{}\" of \"{}\"\n", item, key_, kind_.name);
      } else if (found == items.end()) {
        items.push_back(item);
      } else if (operation_ == 'a') {
        command_.out("No modification because \"{}\" already exists in \"{}\" of \"{}\"\n", wanted, key_, kind_.name);
      } else if (operation_ == 'd') {
        items.erase(found);
      } else {
        *found = item;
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
  if (where.empty()) refuse("-purge needs queue@host or queue@@group, not \"{}\"", values[2]);
  std::vector<Entry> entries = existing(command, kind, name);
  std::size_t found = 0;
  for (Entry& entry : entries) {
    if (entry.key == "qname" || !matches_any(split(values[1], ","), entry.key)) continue;
    Overridden value = parse_overridden(entry.value);
    found += std::erase_if(value.overrides, [&](const auto& own) { return same_host(own.first, where); });
    Names hosts = parse_name_list(entry.value);
    if (entry.key == "hostlist")
      found += std::erase_if(hosts, [&](const std::string& host) { return same_host(host, where); });
    entry.value = entry.key == "hostlist" ? list_text(hosts) : value.text();
  }
  if (found == 0) return command.err("Attribute name (\"{}\") and/or value (\"{}\") not found\n", values[1], where);
  reconfigure(command, [&](Change& change) { kind.put(change, entries[0].value, entries); });
  command.out("{} modified \"{}\" in {} list\n", command.who(), name, kind.noun);
}

std::string existing_group(const Command& command, const std::string& name) {
  return existing(command, kind_named("hostgroup"), name)[0].value;
}

void print_tree(Command& command, const std::string& name, std::size_t depth) {
  command.out("{:{}}{}\n", "", 3 * depth, name);
  if (const HostGroup* group = find_named(command.site().host_groups, name)) {
    for (const std::string& member : group->members) print_tree(command, member, depth + 1);
  }
}

void edit_attribute(Command& command, char operation, const std::string& kind, const std::string& key,
                    const std::string& value, const std::string& targets) {
  if (kind == "resource_quota") {
    return for_each_word(command, split(targets, ","),
                         [&](const std::string& target) { change_quota(command, operation, key, value, target); });
  }
  AttributeEdit change(command, kind_named(kind), operation, key);
  for_each_word(command, split(targets, ","), [&](const std::string& target) { change.apply(target, value); });
}

void add_attribute_actions(std::vector<QconfAction>& all) {
  for (const char operation : std::string_view("amrd")) {
    all.push_back({fmt::format("{}attr::::", operation), [operation](Command& command, const Names& values) {
                     edit_attribute(command, operation, values[0], values[1], values[2], values[3]);
                   }});
    all.push_back(
        {fmt::format("{}attr:::", upper({&operation, 1})), [operation](Command& command, const Names& values) {
           for (const Entry& entry : parse_object_file(command.file(values[1]), values[1]))
             edit_attribute(command, operation, values[0], entry.key, entry.value, values[2]);
         }});
  }
  all.push_back({"purge:::", purge});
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
                   print_tree(command, existing_group(command, values[0]), 0);
                 }});
  all.push_back({"shgrp_resolved:", [](Command& command, const Names& values) {
                   command.out("{}\n", join(resolve_hosts(command.site(), {existing_group(command, values[0])}), " "));
                 }});
  add_attribute_actions(all);
  return all;
}

}  // namespace oneq::sge
