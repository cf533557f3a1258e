// `qconf`'s flags for the objects that are files of keys and values.
#include "compat/sge/commands.hpp"
#include "compat/sge/places.hpp"
#include "compat/sge/qconf.hpp"
#include "parsers/grid_files.hpp"

namespace oneq::sge {
namespace {

/// A queue as it is on each of its hosts.
class QueueOnHosts {
 public:
  explicit QueueOnHosts(std::vector<Entry> entries) : entries_(std::move(entries)) {
    for (Entry& entry : entries_) {
      const Overridden given = parse_overridden(std::exchange(entry.value, {}));
      values_.push_back({given.value, {given.overrides.begin(), given.overrides.end()}});
    }
  }

  [[nodiscard]] std::vector<Entry> on(const Host& host) const {
    std::vector<Entry> entries = entries_;
    entries.at(1) = {"hostname", host.node().name};
    for (std::size_t at = 0; at < entries.size(); ++at) {
      if (at != 1) entries[at].value = host.setting(values_[at]);
    }
    return entries;
  }

 private:
  std::vector<Entry> entries_;
  std::vector<PerHost<std::string>> values_;
};

void show(Command& command, const ObjectKind& kind, const Names& values) {
  const auto print = [&](const std::vector<Entry>& entries) {
    command.print(entries_text(command, entries, kind.width));
  };
  if (values.empty()) return print(kind.blank(command.state(), "template"));
  ByName<QueueOnHosts> queues;
  for (const std::string& pattern : split(values[0], ",")) {
    if (kind.name == "queue" && contains(pattern, '@')) {
      const std::vector<const Instance*> instances = instances_matching(command.state(), pattern);
      if (instances.empty()) throw Refusal(fmt::format(fmt::runtime(kind.missing), pattern));
      for (const Instance* instance : instances) {
        const std::string& name = instance->queue->name;
        if (!queues.contains(name)) queues.emplace(name, existing(command, kind, name));
        print(queues.at(name).on(command.layout().host(*instance)));
      }
      continue;
    }
    Names names = is_pattern(pattern) ? kind.names(command.state()) : Names{};
    std::erase_if(names, [&](const std::string& name) { return !matches(pattern, name); });
    for (const std::string& name : names.empty() ? Names{pattern} : names) print(existing(command, kind, name));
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
  for_words_together(command, split(list, ","), [&](std::span<const std::string> names) {
    std::set<std::string> gone;
    for (const std::string& name : names) {
      if (!gone.insert(existing(command, kind, name)[0].value).second) refuse("\"{}\" is named twice", name);
    }
    reconfigure(command, [&](Change& change) {
      for (const std::string& own : gone) kind.remove(change, own);
    });
    for (const std::string& name : names)
      command.err("{} removed \"{}\" from {} list\n", command.who(), name,
                  kind.list_on_removal.empty() ? kind.noun : kind.list_on_removal);
  });
}

const ObjectKind& kind_named(const std::string& name) {
  const ObjectKind* kind = find_named(object_kinds(), name);
  if (kind == nullptr) refuse("unknown object name \"{}\"; those are {}", name, join(names_of(object_kinds()), ", "));
  return *kind;
}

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
  change_attribute(command, kind_named(kind), operation, {key, value}, split(targets, ","));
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

std::vector<Entry> existing(const Command& command, const ObjectKind& kind, const std::string& name) {
  const Queue* queue = kind.name == "queue" ? find_queue(command.site(), name) : nullptr;
  std::vector<Entry> entries = kind.show(command.state(), queue != nullptr ? queue->name : name);
  if (entries.empty()) throw Refusal(fmt::format(fmt::runtime(kind.missing), name));
  return entries;
}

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
