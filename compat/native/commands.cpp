#include "compat/native/commands.hpp"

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
  };
}

}  // namespace oneq::native
