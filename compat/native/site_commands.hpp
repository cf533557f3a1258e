// oneq's own commands that take or give a whole site.
#pragma once

#include "compat/command.hpp"

namespace oneq::native {

/// For `oneq simulate`: an encoded `Workload` of the configuration, and with `--history` of the finished jobs.
void workload(Command& command, const Options& options);

}  // namespace oneq::native
