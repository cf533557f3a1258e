#include "compat/batches.hpp"
#include "compat/moving/loading.hpp"
#include "compat/pbs/qmgr.hpp"
#include "compat/pbs/request.hpp"
#include "compat/resources.hpp"
#include "parsers/lines.hpp"
#include "parsers/maui.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq::moving {
namespace {

using Object = QmgrCommand::Object;
using Verb = QmgrCommand::Verb;

void rename_queues(const Loading& loading, QmgrCommand& given) {
  if (given.object == Object::queue) {
    for (std::string& name : given.names) name = loading.queue_name(name);
  }
  for (QmgrChange& change : given.changes) {
    if (change.attribute != "default_queue" && change.attribute != "route_destinations") continue;
    Names names = split(change.value, ", ");
    for (std::string& name : names) name = loading.queue_name(name);
    change.value = join(names, ",");
  }
}

bool is_defined(const State& state, Object object, const std::string& name) {
  if (object == Object::queue) return find_named(state.site.queues, name) != nullptr;
  if (object == Object::resource) return find_resource(state.site, name) != nullptr;
  return state.find_machine(name) != nullptr;
}

/// A queue that exists starts afresh, so that importing twice gives what importing once does.
bool define(Loading& loading, Command& command, QmgrCommand& given) {
  const std::string& name = given.names.at(0);
  const bool exists = is_defined(command.state(), given.object, name);
  if (given.object != Object::node && !loading.may_define(given.object == Object::queue ? "queue" : "resource", name))
    return false;
  if (exists && given.object == Object::queue)
    command.change_site([&](Site& changed) { *find_named(changed.queues, name) = {.name = name}; });
  if (exists) given.verb = Verb::set;
  return true;
}

void assume_subjects(Loading& loading, Command& command, const QmgrCommand& given) {
  for (const std::string& name : given.verb != Verb::create ? given.names : Names{}) {
    if (given.object == Object::node) loading.rehearsal.assume_host(name);
    if (given.object != Object::queue || find_named(command.site().queues, name) != nullptr || contains(name, '@'))
      continue;
    command.change_site([&](Site& site) { site.queues.push_back({.name = name}); });
    loading.rehearsal.assumed.push_back("queue " + name);
  }
  for (const QmgrChange& change : given.changes) {
    const auto [family, resource] = cut(change.attribute, '.');
    const bool is_built_in = !is_refused([&, name = resource] { pbs::resource_type(command.site(), name); });
    if (family == "resources_available" && !resource.empty() && !is_built_in && given.object == Object::node)
      loading.rehearsal.assume_resource(std::string(resource), change.value, Notation::pbs);
  }
}

}  // namespace

void load_nodes(Loading& loading, const SiteFile& file) {
  loading.findings.parse_whole(file.name, file.text, [&](const std::string& text) {
    event::Reconfigure change;
    const std::vector<NodeEntry> entries = parse_nodes_file(text, file.name);
    if (entries.empty() && loading.findings.malformed.empty()) refuse("{}: the file names no nodes", file.name);
    for (const NodeEntry& entry : entries) {
      const Machine* known = loading.rehearsal.state().find_machine(entry.name);
      change.nodes.emplace_back(known != nullptr ? known->node : Node{.name = entry.name}).declared = entry.declared;
      for (const std::string& word : entry.inert)
        loading.findings.without_effect.push_back(
            fmt::format("{}: {} has no effect", place_of(file.name, entry.line), word));
    }
    loading.rehearsal.apply(std::move(change));
  });
}

void load_maui(Loading& loading, const SiteFile& file) {
  loading.findings.parse_whole(file.name, file.text, [&](const std::string& text) {
    MauiFile read = parse_maui(text, file.name);
    std::ranges::move(read.inert, std::back_inserter(loading.findings.without_effect));
    std::ranges::move(read.unsupported, std::back_inserter(loading.is_lenient ? loading.findings.without_effect
                                                                              : loading.findings.refused));
    loading.rehearsal.command(Dialect::torque).change_site([&](Site& site) { site.policy = std::move(read.policy); });
  });
}

void load_qmgr(Loading& loading, const SiteFile& file) {
  std::vector<QmgrCommand> commands;
  loading.findings.parse_whole(file.name, file.text,
                               [&](const std::string& text) { commands = parse_qmgr(text, file.name); });
  const auto is_pbspro = [](const QmgrCommand& each) {
    return each.object == Object::resource || each.text.find("default_chunk") != std::string::npos;
  };
  Command command =
      loading.rehearsal.command(std::ranges::any_of(commands, is_pbspro) ? Dialect::pbspro : Dialect::torque);
  const auto run = pbs::qmgr_script_runner(command);
  std::set<std::pair<Object, std::string>> kept;
  for (QmgrCommand& given : commands) rename_queues(loading, given);
  // The lines for one list go in together, unless one of them is wrong.
  for (std::size_t at = 0, count = 1, alone_until = 0; at < commands.size(); at += count) {
    const std::span<QmgrCommand> rest = std::span(commands).subspan(at);
    QmgrCommand& given = rest.front();
    count = at < alone_until ? 1 : pbs::lines_for_one_list(rest);
    const std::pair subject(given.object, given.names.empty() ? "" : given.names[0]);
    loading.findings.attempt(command, place_of(file.name, given.line), [&] {
      if (given.verb == Verb::create && given.names.size() == 1 && given.object <= Object::resource &&
          !define(loading, command, given))
        kept.insert(subject);
      if (loading.is_lenient) assume_subjects(loading, command, given);
      if (kept.contains(subject) || given.verb == Verb::quit) return;
      if (count > 1 && succeeds(command, [&] { run(rest.first(count)); })) return;
      alone_until = std::max(alone_until, at + std::exchange(count, 1));
      run(rest.first(1));
    });
  }
  loading.next_job = std::max(loading.next_job, command.state().next_job);
}

}  // namespace oneq::moving
