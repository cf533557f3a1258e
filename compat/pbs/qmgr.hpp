#pragma once

#include <span>

#include "compat/command.hpp"
#include "parsers/qmgr.hpp"

namespace oneq::pbs {

/// How many lines, from the first on, only add to one list or only take from it; at least 1.
std::size_t lines_for_one_list(std::span<const QmgrCommand> lines);

/// What runs the commands of one script: one at a time, or those for one list. It throws a refusal if they fail.
std::function<void(std::span<const QmgrCommand>)> qmgr_script_runner(Command& command);

}  // namespace oneq::pbs
