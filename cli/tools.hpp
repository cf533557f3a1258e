#pragma once

#include "cli/command_line.hpp"

namespace oneq {

void add_simulate(CommandLine& line);

}  // namespace oneq
