#include "cli/tools.hpp"

namespace oneq {

void add_tools(CommandLine& line) { add_simulate(line); }

}  // namespace oneq
