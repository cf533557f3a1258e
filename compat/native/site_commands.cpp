#include "compat/personality.hpp"

namespace oneq::native {

std::vector<CommandRow> site_commands() { return {}; }

}  // namespace oneq::native
