#pragma once

#include "daemon/core/layout.hpp"

namespace oneq {

/// Some of a host's slots, or with none given the whole host, for a reservation that is not placed like a job.
void set_aside(Reservation& reservation, const Node& node, std::optional<std::uint32_t> slots);

/// The hosts of some names that `|` separates, or else those that a regular expression matches.
std::vector<const Host*> hosts_matching(const Layout& layout, const NodeNames& names, const std::string& expression);

/// What runs on a node.
struct NodeUse {
  Time until{};
  Names reservations;
};

struct ReservationsInForce {
  std::vector<Reservation> all;
  /// Where a standing one has not got what it asks for.
  Names faults;
};

/// The site's reservations, and the standing ones' occurrences in the week from `midnight`. Shares on nodes that have
/// gone are left out.
ReservationsInForce reservations_in_force(const Layout& layout, const NodeNames& names,
                                          const std::map<NodeId, NodeUse>& uses, Time midnight, std::uint32_t weekday);

}  // namespace oneq
