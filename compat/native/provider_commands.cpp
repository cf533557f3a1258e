#include "compat/personality.hpp"

namespace oneq::native {

std::vector<CommandRow> provider_commands() { return {}; }

}  // namespace oneq::native
