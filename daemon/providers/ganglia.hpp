// What Ganglia's gmond or gmetad says of its hosts. It is advice from anybody on the network, and admits no node.
#pragma once

#include <optional>
#include <string_view>

#include "model/units.hpp"

namespace oneq {

struct MonitoredHost {
  std::string name;
  std::string address;
  bool is_alive = false;
  /// By Ganglia's names and in its units, as `cpu_num` or `mem_free` (kB). Any may be missing.
  Amounts metrics;
};

struct Monitored {
  /// In the order of their names.
  std::vector<MonitoredHost> hosts;
  /// How many were left out for a name or an address that is none.
  std::size_t malformed = 0;
};

Monitored parse_ganglia(std::string xml);
Monitored ask_ganglia(const std::string& address);

}  // namespace oneq
