#include "compat/native/site_commands.hpp"

#include "compat/personality.hpp"

namespace oneq::native {

std::vector<CommandRow> site_commands() { return {{"oneq workload", torque_only, "-history", "", workload}}; }

}  // namespace oneq::native
