#include "compat/native/commands.hpp"

#include "compat/mpi.hpp"
#include "compat/pbs/tasks.hpp"
#include "compat/personality.hpp"

namespace oneq::native {

void print_table(Command& command, const std::vector<Names>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Names& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const Names& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += fmt::format("{:{}}  ", row[column], widths[column]);
    command.out("{}\n", trim(line));
  }
}

std::vector<CommandRow> commands() {
  return {
      {"oneq nodes", torque_only, "-json -hostfile", "", nodes},
      {"oneq nodes remove", torque_only, "", "", remove_nodes},
      {"oneq nodes revoke", torque_only, "", "", revoke_nodes},
      {"oneq nodes trust", torque_only, "", "", trust_host},
      {"oneq jobs", torque_only, "-json -all", "", jobs},
      {"oneq why", torque_only, "", "", why},
      {"oneq token", torque_only, "-expires: -submit-hosts", "", token},
      {"oneq token list", torque_only, "", "", list_tokens},
      {"oneq token revoke", torque_only, "", "", revoke_token},
      {"oneq backup", torque_only, "", "", backup},
      {"oneq deliver", torque_only, "", "", deliver},
      {"oneq wait", torque_only, "", "", wait},
      {"oneq logs", torque_only, "-follow", "", logs},
      {"oneq drmaa", torque_only, "+", "", serve_drmaa},
      {"oneq tm", torque_only, "+", "", pbs::serve_tm},
      {"pbs_tmrsh", any_pbs, "+ l: n", "HOST [-n] [-l user] PROGRAM [ARGUMENTS]", pbs::pbs_tmrsh},
      // Launchers that take it for ssh pass -x, for no X11 forwarding, and there is none.
      {remote_shell_name, any_pbs, "+ l: n x", "HOST [-n] [-l user] COMMAND", pbs::remote_shell},
  };
}

}  // namespace oneq::native
