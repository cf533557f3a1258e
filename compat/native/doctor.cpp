// The part of `oneq doctor` that the server and its agents know.
#include "compat/native/commands.hpp"
#include "db/providers.hpp"

namespace oneq::native {
namespace {

void report(Command& command, const std::string& subject, std::string_view finding) {
  command.out("{}: {}\n", subject, finding);
  if (!finding.starts_with("advice: ")) command.status = 1;
}

void examine_nodes(Command& command) {
  Names down;
  ByName<Names> offline;
  bool any_takes_jobs = false;
  for (const auto& [id, machine] : command.state().machines) {
    if (machine.node.offline) offline[one_line(machine.node.note)].push_back(machine.node.name);
    if (!machine.up() && !machine.node.offline) down.push_back(machine.node.name);
    any_takes_jobs = any_takes_jobs || machine.takes_jobs();
  }
  if (!down.empty()) report(command, list_some(down), "down; start `oneq agent` there, or use `oneq nodes remove`");
  for (const auto& [note, names] : offline) {
    report(command, list_some(names),
           fmt::format("advice: offline{}; `pbsnodes -c` clears that", note.empty() ? "" : " (" + note + ")"));
  }
  if (!any_takes_jobs && ProviderBook(command.backend.store()).all().empty())
    report(command, "server", "no node takes jobs; bring one back, or let one join with `oneq agent`");
}

}  // namespace

void doctor(Command& command, const Options& options) {
  Names users = options.list("-user");
  if (!users.empty()) command.require_operator();
  if (command.is_operator()) {
    for (const std::string& user : command.state().tally.users()) add_once(users, user);
  }
  if (command.is_vouched_for) add_once(users, command.caller.name);

  for (const std::string& problem : command.backend.problems())
    report(command, "server", problem + "; `oneq check` lists every fault in a file");
  if (!command.backend.stoppage().empty()) report(command, "server", command.backend.stoppage());
  examine_nodes(command);

  for (const auto& [name, agent] : command.state().agents) {
    if (name != agent->name) continue;
    // Each is named when it is asked and when it answers, so that the caller can tell which never did.
    const std::string subject = name.empty() ? command.site().server_name : name;
    command.replies.emplace_back(Output{news_stream, subject});
    command.examine(name, users, [subject](Command& asking, const Outcome& answer) {
      asking.replies.emplace_back(Output{news_stream, subject});
      for (const std::string& finding : split(answer.message, "\n")) report(asking, subject, one_line(finding));
    });
  }
  command.await_channels();
}

}  // namespace oneq::native
