#pragma once

#include "compat/command.hpp"
#include "parsers/qmgr.hpp"

namespace oneq::pbs {

/// What runs the commands of one script, one at a time. It throws a refusal for one that fails.
std::function<void(const QmgrCommand&)> qmgr_script_runner(Command& command);

}  // namespace oneq::pbs
