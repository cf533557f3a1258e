#pragma once

#include "model/units.hpp"

namespace oneq {

/// Moves this process into namespaces in which `names` resolve to loopback, the host is called `own_name`, and
/// children may rename theirs. `hosts_file` is written for the purpose. Throws if the kernel forbids it.
void enter_virtual_names(const Names& names, const std::string& own_name, const std::string& hosts_file);

}  // namespace oneq
