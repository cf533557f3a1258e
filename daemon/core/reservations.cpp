#include "daemon/core/reservations.hpp"

#include "model/names.hpp"

namespace oneq {
namespace {

Reservation resources_of(const Layout& layout, const StandingReservation& standing) {
  Reservation reservation{.name = standing.name, .label = standing.name, .guests = standing.guests};
  std::uint32_t left = standing.count.value_or(unbounded);
  for (const Host& host : layout.hosts) {
    const auto is_host = [&](const std::string& pattern) { return host.is(pattern); };
    const auto has = [&](const std::string& property) { return host.has_label(property); };
    if ((!standing.hosts.empty() && std::ranges::none_of(standing.hosts, is_host)) ||
        !std::ranges::all_of(standing.properties, has))
      continue;
    const std::uint32_t fitting = !standing.slots ? 1 : host.node().declared.slots / *standing.slots;
    const std::uint32_t taken = std::min(left, standing.count ? fitting : 1);
    if (taken == 0) continue;
    set_aside(reservation, host.node(), standing.slots ? std::optional(taken * *standing.slots) : std::nullopt);
    left -= taken;
  }
  return reservation;
}

}  // namespace

void set_aside(Reservation& reservation, const Node& node, std::optional<std::uint32_t> slots) {
  reservation.demand.request.chunks.resize(1);
  if (!slots) reservation.demand.request.sharing = Sharing::exclusive;
  reservation.allocation.shares.push_back(
      {.node = node.id, .host = node.name, .pieces = std::min(slots.value_or(unbounded), node.declared.slots)});
}

std::vector<Reservation> reservations_in_force(const Layout& layout, const NodeNames& names, Time midnight,
                                               std::uint32_t weekday) {
  std::vector<Reservation> all = layout.site().reservations;
  for (Reservation& reservation : all) {
    std::erase_if(reservation.allocation.shares, [&](const Share& share) { return !names.find_exact(share.host); });
    for (Share& share : reservation.allocation.shares) share.node = *names.find_exact(share.host);
  }
  for (const StandingReservation& standing : layout.site().policy.standing_reservations) {
    Reservation occurrence = resources_of(layout, standing);
    occurrence.end = never;
    if (standing.is_permanent) all.push_back(occurrence);
    for (int day = -7; day <= 7 && !standing.is_permanent; ++day) {
      occurrence.start = midnight + std::chrono::days{day} + standing.from;
      occurrence.end = midnight + std::chrono::days{day} + standing.until;
      if (occurrence.end > midnight && (standing.days.empty() || standing.days.contains((weekday + 7 + day) % 7)))
        all.push_back(occurrence);
    }
  }
  return all;
}

}  // namespace oneq
