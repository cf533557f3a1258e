// `qconf`'s flags for the global configuration, those of hosts and the scheduler's.
#include <filesystem>

#include "compat/sge/configuration.hpp"
#include "compat/sge/qconf.hpp"

namespace oneq::sge {
namespace {

std::string scope_of(const Command& command, const Names& values) {
  if (values.empty() || values[0] == "global") return "global";
  return one_host(command.state(), values[0]);
}

std::string configuration_text(Command& command, std::string_view scope) {
  return entries_text(command, show_configuration(command.site(), scope), scope == scheduler_scope ? 33 : 28);
}

void put_configuration(Command& command, const std::string& scope, const std::string& text, std::string_view file) {
  const bool is_new = show_configuration(command.site(), scope).empty();
  std::vector<Entry> entries = parse_object_file(text, file);
  if (scope == "global") add_usual_values(entries);
  Names inert;
  reconfigure(command, [&](Change& change) { inert = set_configuration(change.site(), scope, entries); });
  if (!inert.empty()) command.advise(fmt::format("kept, but without effect in oneq: {}", join(inert, ", ")));
  if (scope == scheduler_scope) return command.err("changed scheduler configuration\n");
  command.err("{} {} configuration list\n", command.who(), added_or_modified(is_new, scope));
}

void require_configuration(const Command& command, const std::string& scope, bool exists) {
  if (show_configuration(command.site(), scope).empty() == exists)
    refuse("configuration {} {}", scope, exists ? "does not exist" : "already exists");
}

/// Each file is named after its host.
template <bool Adds>
void put_configuration_files(Command& command, const Names& values) {
  for_each_word(command, split(values[0], ","), [&](const std::string& file) {
    const std::string scope = scope_of(command, {std::filesystem::path(file).filename()});
    require_configuration(command, scope, !Adds);
    put_configuration(command, scope, command.file(file), file);
  });
}

void edit_configuration(Command& command, const std::string& scope) {
  command.require_manager();
  put_configuration(command, scope, edited(command, configuration_text(command, scope)), edited_file);
}

void show_configurations(Command& command, const Names& values) {
  for (const std::string& name : split(values.empty() ? "global" : values[0], ",")) {
    const std::string scope = scope_of(command, {name});
    const std::string text = configuration_text(command, scope);
    if (text.empty()) refuse("configuration {} not defined", name);
    command.out("#{}:\n{}", scope, text);
  }
}

void remove_configurations(Command& command, const Names& values) {
  for_each_word(command, split(values[0], ","), [&](const std::string& name) {
    const std::string scope = scope_of(command, {name});
    if (!contains(hosts_with_configuration(command.site()), scope))
      refuse("can't delete configuration \"{}\" from list: configuration does not exist", scope);
    reconfigure(command, [&](Change& change) { set_configuration(change.site(), scope, {}); });
    command.err("{} removed \"{}\" from configuration list\n", command.who(), scope);
  });
}

}  // namespace

std::vector<QconfAction> configuration_actions() {
  const std::string scheduler(scheduler_scope);
  return {
      {"sconfl",
       [](Command& command, const Names& /*values*/) {
         print_names(command, hosts_with_configuration(command.site()), "config");
       }},
      {"sconf?", show_configurations},
      {"Aconf:", put_configuration_files<true>},
      {"Mconf:", put_configuration_files<false>},
      {"aconf:",
       [](Command& command, const Names& values) {
         const std::string scope = scope_of(command, values);
         require_configuration(command, scope, false);
         edit_configuration(command, scope);
       }},
      {"mconf?", [](Command& command, const Names& values) { edit_configuration(command, scope_of(command, values)); }},
      {"dconf:", remove_configurations},
      {"ssconf", [](Command& command,
                    const Names& /*values*/) { command.out("{}", configuration_text(command, scheduler_scope)); }},
      {"Msconf:",
       [scheduler](Command& command, const Names& values) {
         put_configuration(command, scheduler, command.file(values[0]), values[0]);
       }},
      {"msconf", [scheduler](Command& command, const Names& /*values*/) { edit_configuration(command, scheduler); }},
  };
}

}  // namespace oneq::sge
