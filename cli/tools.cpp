#include "cli/command_line.hpp"

namespace oneq {

void add_tools(CommandLine& /*line*/) {}

}  // namespace oneq
