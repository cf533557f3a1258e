#pragma once

#include "cli/command_line.hpp"

namespace oneq {

void add_simulate(CommandLine& line);
/// The arguments are `qsub`'s, and perhaps `--json`.
void explain(Names arguments);

}  // namespace oneq
