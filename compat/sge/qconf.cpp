#include "compat/sge/qconf.hpp"

#include "compat/sge/commands.hpp"
#include "compat/sge/shares.hpp"

namespace oneq::sge {
namespace {

std::vector<QconfAction> server_actions() {
  return {
      {"sckptl",
       [](Command& command, const Names& /*values*/) { print_names(command, {}, "ckpt interface definition"); }},
      {"sss", [](Command& command, const Names& /*values*/) { command.out("{}\n", command.site().server_name); }},
      {"km",
       [](Command& command, const Names& /*values*/) {
         command.require_manager();
         command.backend.shut_down();
       }},
  };
}

const std::vector<QconfAction>& actions() {
  static const std::vector<QconfAction> all = [] {
    std::vector<QconfAction> rows;
    for (const auto part : {complex_actions, quota_actions, configuration_actions, server_actions, list_actions,
                            object_actions, share_actions})
      std::ranges::move(part(), std::back_inserter(rows));
    return rows;
  }();
  return all;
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

void reconfigure(Command& command, const std::function<void(Change&)>& make) {
  command.require_manager();
  Change change{command.state()};
  make(change);
  if (change.event.site) {
    reset_new_instances(change);
    change.site().ranking = derive_ranking(change.site());
  }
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

std::string added_or_modified(bool is_new, std::string_view name) {
  return is_new ? fmt::format("added \"{}\" to", name) : fmt::format("modified \"{}\" in", name);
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
