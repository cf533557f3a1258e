// The part of `oneq doctor` that the server and its agents know.
#include "compat/native/commands.hpp"

namespace oneq::native {
namespace {

void report(Command& command, const std::string& subject, std::string_view finding) {
  command.out("{}: {}\n", subject, finding);
  if (!finding.starts_with("advice: ")) command.status = 1;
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
  Names down;
  for (const auto& [id, machine] : command.state().machines) {
    if (!machine.up() && !machine.node.offline) down.push_back(machine.node.name);
  }
  if (!down.empty()) report(command, list_some(down), "down; start `oneq agent` there, or use `oneq nodes remove`");

  for (const auto& [name, agent] : command.state().agents) {
    if (name != agent->name) continue;
    command.examine(
        name, users,
        [subject = name.empty() ? command.site().server_name : name](Command& asking, const Outcome& answer) {
          for (const std::string& finding : split(answer.message, "\n")) report(asking, subject, one_line(finding));
        });
  }
  command.await_channels();
}

}  // namespace oneq::native
