#pragma once

#include <string>

namespace oneq {

enum class HostListing { table, json, host_file };

/// `oneq nodes --ganglia`. Where a server answers, it also says which hosts have joined.
void print_monitored_hosts(const std::string& address, HostListing form);

}  // namespace oneq
