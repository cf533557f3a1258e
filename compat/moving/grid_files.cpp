#include "parsers/grid_files.hpp"

#include "compat/batches.hpp"
#include "compat/hosts.hpp"
#include "compat/jobs.hpp"
#include "compat/moving/loading.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/configuration.hpp"
#include "compat/sge/qconf.hpp"

namespace oneq::moving {
namespace {

/// Runs `qconf FLAG FILE`.
bool qconf_with(Loading& loading, const std::string& flag, const SiteFile& file) {
  Command command = loading.rehearsal.command(Dialect::sge);
  command.call.supplied[file.name] = file.text;
  return loading.findings.attempt(command, file.name, [&] { sge::qconf(command, {{{flag, {file.name}}}}); });
}

std::vector<Entry> entries_of(Loading& loading, const SiteFile& file) {
  std::vector<Entry> entries;
  loading.findings.parse_whole(file.name, file.text,
                               [&](const std::string& text) { entries = parse_object_file(text, file.name); });
  return entries;
}

void assume_complex(Loading& loading, const std::string& name, std::string_view sample) {
  if (sge::find_complex(loading.rehearsal.state().site, name) == nullptr)
    loading.rehearsal.assume_resource(name, sample, Notation::grid);
}

void assume_subjects(Loading& loading, const Entry& entry) {
  const bool has_values = contains(std::array{"complex_values", "load_thresholds"}, entry.key);
  std::string_view rest = entry.value;
  while (!(rest = cut(rest, '[').second).empty())
    loading.rehearsal.assume_host(std::string(trim(cut(rest, '=').first)));
  for (const std::string& word : split(entry.value, " ,]")) {
    const auto [name, value] = cut(word.starts_with('[') ? cut(word, '=').second : word, '=');
    if (entry.key == "hostlist" && upper(word) != "NONE") loading.rehearsal.assume_host(word);
    if (has_values && !value.empty()) assume_complex(loading, std::string(name), value);
  }
}

void assume_limited_resources(Loading& loading, const std::vector<RuleSet>& sets) {
  for (const RuleSet& set : sets) {
    for (const Rule& rule : set.rules) {
      for (const auto& [name, ceiling] : rule.ceilings) assume_complex(loading, name, "1");
    }
  }
}

std::string with_queues_renamed(const Loading& loading, std::string_view list) {
  std::string renamed;
  while (!list.empty()) {
    const std::size_t end = std::min(list.find_first_of(" ,=[]"), list.size());
    renamed.append(loading.queue_name(list.substr(0, end))).append(list.substr(end, 1));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return renamed;
}

/// Applies all the entries at once if it can, and otherwise each that it can.
void put_entries(Loading& loading, const std::vector<Entry>& entries,
                 const std::function<void(sge::Change&, const std::vector<Entry>&)>& put) {
  Command command = loading.rehearsal.command(Dialect::sge);
  const auto apply = [&](const std::vector<Entry>& some) {
    if (!loading.is_lenient) return sge::reconfigure(command, [&](sge::Change& change) { put(change, some); });
    // Not applied where the file stands alone, since that would ask for all that it refers to.
    sge::Change draft{command.state()};
    put(draft, some);
  };
  if (!is_refused([&] { apply(entries); })) return;
  for (const Entry& entry : entries) loading.findings.attempt(command, entry.place, [&] { apply({entry}); });
}

struct SavedObject {
  std::string name;
  std::vector<Entry> entries;
};

void put_objects(Loading& loading, const sge::ObjectKind& kind, std::span<const SavedObject> objects) {
  const auto put_alone = [&](const SavedObject& object) {
    put_entries(loading, object.entries,
                [&](sge::Change& change, const std::vector<Entry>& some) { kind.put(change, object.name, some); });
  };
  Command command = loading.rehearsal.command(Dialect::sge);
  const auto put_together = [&](std::span<const SavedObject> some) {
    if (some.size() == 1 || loading.is_lenient) {
      std::ranges::for_each(some, put_alone);
      return;
    }
    sge::reconfigure(command, [&](sge::Change& change) {
      for (const SavedObject& object : some) kind.put(change, object.name, object.entries);
    });
  };
  in_batches(command, objects, put_together,
             [](const SavedObject& /*object*/, const Refusal& refusal) -> bool { throw refusal; });
}

/// A Grid Engine host has no count of slots, so it gets room for its processors and for its roomiest queue.
void size_new_hosts(Loading& loading, const ByName<std::uint32_t>& processors) {
  const Layout& layout = loading.rehearsal.state().layout();
  event::Reconfigure change;
  for (const Host& host : layout.hosts) {
    const std::uint32_t* count = find_in(processors, host.node().name);
    if (count == nullptr || host.node().options.contains(sge::slots_are_stated)) continue;
    std::uint32_t& slots = change.nodes.emplace_back(host.node()).declared.slots = std::max(*count, 1U);
    for (const std::uint32_t place : host.instances) slots = std::max(slots, layout.instances[place].slots);
  }
  loading.rehearsal.apply(std::move(change));
}

void load_configuration(Loading& loading, const std::string& scope, const SiteFile& file) {
  std::vector<Entry> entries = entries_of(loading, file);
  Command command = loading.rehearsal.command(Dialect::sge);
  std::erase_if(entries, [&](const Entry& entry) {
    return !loading.findings.attempt(command, entry.place, [&] {
      Site trial;
      for (const std::string& key : sge::set_configuration(trial, scope, {entry}))
        command.advise(key + " is kept, and has no effect");
    });
  });
  put_entries(loading, entries, [&](sge::Change& change, const std::vector<Entry>& some) {
    sge::set_configuration(change.site(), scope, some);
  });
}

void load_lists(Loading& loading, const std::function<Names(const char*)>& names_in) {
  loading.rehearsal.command(Dialect::sge).change_site([&](Site& site) {
    Names managers = names_in("managers");
    std::erase(managers, "root");
    set_members(site.managers, managers, true);
    set_members(site.operators, names_in("operators"), true);
    set_listed_hosts(site, submit_hosts, names_in("submit_hosts"), true);
    set_listed_hosts(site, admin_hosts, names_in("admin_hosts"), true);
  });
  for (const std::string& last : names_in("jobseqnum"))
    loading.next_job = std::max(loading.next_job, number(job_number(last).value_or(JobId{})) + 1);
}

}  // namespace

void load_complexes(Loading& loading, const SiteFile& file) {
  std::vector<Resource> given;
  loading.findings.parse_whole(file.name, file.text,
                               [&](const std::string& text) { given = parse_complexes(text, file.name); });
  // The file replaces the whole list, so the resources that are to stay are put in it, and put back as they were.
  std::vector<Resource> staying = loading.rehearsal.state().site.resources;
  std::erase_if(given, [&](const Resource& each) {
    return find_named(sge::stock_complexes(), each.name) == nullptr && !loading.may_define("resource", each.name);
  });
  std::erase_if(staying, [&](const Resource& each) { return find_named(given, each.name) != nullptr; });
  SiteFile whole{file.name};
  for (const auto* resources : {&given, &staying}) {
    for (const Resource& resource : *resources) whole.text += join(print_complex(resource), " ") + "\n";
  }
  if (loading.is_lenient || !qconf_with(loading, "Mc", whole)) return;
  loading.rehearsal.command(Dialect::sge).change_site([&](Site& site) {
    for (Resource& resource : site.resources) {
      if (const Resource* before = find_named(staying, resource.name)) resource = *before;
    }
  });
}

void load_quotas(Loading& loading, const SiteFile& file) {
  std::vector<RuleSet> sets;
  loading.findings.parse_whole(file.name, file.text,
                               [&](const std::string& text) { sets = parse_quota_sets(text, file.name); });
  if (loading.is_lenient) assume_limited_resources(loading, sets);
  Command command = loading.rehearsal.command(Dialect::sge);
  command.change_site([&](Site& site) {
    std::erase_if(site.quotas, [&](const RuleSet& old) { return find_named(sets, old.name) != nullptr; });
  });
  if (sets.empty() || !loading.findings.malformed.empty() || !qconf_with(loading, "Arqs", file) ||
      loading.renames.empty())
    return;
  command.change_site([&](Site& site) {
    for (const RuleSet& set : sets) {
      for (Rule& rule : find_named(site.quotas, set.name)->rules) {
        for (std::string& queue : rule.queues.patterns) queue = loading.queue_name(queue);
      }
    }
  });
}

void load_objects(Loading& loading, std::string_view kind_name, const std::vector<SiteFile>& files) {
  const sge::ObjectKind& kind = *find_named(sge::object_kinds(), kind_name);
  const std::string name_key = kind.blank(loading.rehearsal.state(), "")[0].key;
  std::vector<SavedObject> names;
  std::vector<SavedObject> objects;
  for (const SiteFile& file : files) {
    std::vector<Entry> entries = entries_of(loading, file);
    const auto named = std::ranges::find(entries, name_key, &Entry::key);
    if (named == entries.end()) {
      loading.findings.malformed.push_back(
          fmt::format("{}:1: a {} needs a line that begins with {}", file.name, kind.noun, name_key));
      continue;
    }
    const std::string name = kind.name == "queue" ? loading.queue_name(named->value) : named->value;
    if (kind.name == "queue" && !loading.may_define("queue", name)) continue;
    for (Entry& entry : entries) {
      if (loading.is_lenient) assume_subjects(loading, entry);
      if (entry.key == "processors" && kind.name == "queue" && entry.value != "UNDEFINED")
        loading.findings.without_effect.push_back(entry.place + ": processors has no effect");
      if (entry.key == "subordinate_list") entry.value = with_queues_renamed(loading, entry.value);
    }
    names.push_back({name, {*named}});
    objects.push_back({name, std::move(entries)});
  }
  // All exist before any is filled in.
  if (!loading.is_lenient && kind.name != "exechost") put_objects(loading, kind, names);
  put_objects(loading, kind, objects);
}

void load_grid_engine_site(Loading& loading, const ByName<SiteFile>& files) {
  const auto in = [&](const std::string& folder) {
    std::vector<SiteFile> found;
    for (auto file = files.lower_bound(folder + "/"); file != files.end() && file->first.starts_with(folder + "/");
         ++file)
      found.push_back(file->second);
    return found;
  };
  const auto names_in = [&](const char* name) {
    return files.contains(name) ? split(files.at(name).text, " \r\n") : Names{};
  };
  const State& state = loading.rehearsal.state();
  const Names everyone = resolve_hosts(state.site, {std::string(all_hosts_group)});
  ByName<std::uint32_t> processors;
  for (const SiteFile& file : in("execution")) {
    Settings values;
    for (const Entry& entry : entries_of(loading, file)) values[entry.key] = entry.value;
    if (state.find_machine(values["hostname"]) == nullptr)
      processors[values["hostname"]] = number(job_number(values["processors"]).value_or(JobId{}));
  }
  load_lists(loading, names_in);
  if (files.contains("centry")) load_complexes(loading, files.at("centry"));
  for (const auto& [folder, kind] : {std::pair("usersets", "userset"),
                                     {"projects", "project"},
                                     {"users", "user"},
                                     {"calendars", "calendar"},
                                     {"execution", "exechost"},
                                     {"hostgroups", "hostgroup"},
                                     {"pe", "pe"},
                                     {"cqueues", "queue"}}) {
    load_objects(loading, kind, in(folder));
  }
  size_new_hosts(loading, processors);
  for (const SiteFile& file : in("resource_quotas")) load_quotas(loading, file);
  for (const SiteFile& file : in("ckpt"))
    loading.findings.refused.push_back(file.name + ": checkpointing environments are not supported");
  if (!names_in("sharetree").empty()) qconf_with(loading, "Astree", files.at("sharetree"));
  for (const SiteFile& file : in("configurations"))
    load_configuration(loading, file.name.substr(file.name.rfind('/') + 1), file);
  if (files.contains("schedconf"))
    load_configuration(loading, std::string(sge::scheduler_scope), files.at("schedconf"));
  for (const char* name :
       {"cell/sge_request", "cell/sge_qstat", "cell/sge_aliases", "cell/host_aliases", "cell/qtask"}) {
    if (!files.contains(name) || read_lines(files.at(name).text, name, Quotes::literal).empty()) continue;
    const bool can_be_copied = contains(Names{"cell/sge_request", "cell/qtask"}, name);
    loading.findings.refused.push_back(
        files.at(name).name +
        (can_be_copied ? ": copy it to sge/default/common/ in each submit host's ONEQ_HOME" : ": it is not read"));
  }
  // The nodes that were here before stay in the queues that they were in.
  Command command = loading.rehearsal.command(Dialect::sge);
  sge::reconfigure(command, [&](sge::Change& change) {
    if (!change.site().order || change.site().order == JobOrder::fifo) change.site().order = JobOrder::weighted;
    HostGroup* group = find_named(change.site().host_groups, all_hosts_group);
    const Names members = resolve_hosts(change.site(), {std::string(all_hosts_group)});
    const std::set<std::string> present(members.begin(), members.end());
    if (group != nullptr)
      std::ranges::copy_if(everyone, std::back_inserter(group->members),
                           [&](const std::string& host) { return !present.contains(host); });
  });
}

}  // namespace oneq::moving
