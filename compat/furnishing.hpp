#pragma once

#include "base/home.hpp"
#include "model/units.hpp"

namespace oneq {

/// Puts into a server's or an agent's home what commands and jobs look for there.
void furnish_home(const Home& home, const std::string& server_name, Dialect dialect);

}  // namespace oneq
