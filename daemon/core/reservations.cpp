#include "daemon/core/reservations.hpp"

#include <fmt/format.h>
#include <regex.h>

#include <span>

#include "model/names.hpp"

namespace oneq {
namespace {

using Periods = std::vector<std::pair<Time, Time>>;

Periods periods_of(const StandingReservation& standing, Time midnight, std::uint32_t weekday) {
  if (standing.is_permanent) return {{Time{}, never}};
  Periods periods;
  for (int day = -7; day <= 7; ++day) {
    const Time start = midnight + std::chrono::days{day};
    if (start + standing.until > midnight && (standing.days.empty() || standing.days.contains((weekday + 7 + day) % 7)))
      periods.emplace_back(start + standing.from, start + standing.until);
  }
  return periods;
}

std::vector<const Host*> hosts_for(const Layout& layout, const NodeNames& names, const StandingReservation& standing,
                                   Names& faults) {
  std::set<const Host*> named;
  for (const std::string& term : standing.hosts) {
    std::vector<const Host*> found;
    for (const std::uint32_t host : layout.hosts_named(term)) found.push_back(&layout.hosts[host]);
    if (found.empty()) found = hosts_matching(layout, names, "^(" + term + ")$");
    if (found.empty()) faults.push_back(fmt::format("no node matches {}", term));
    named.insert(found.begin(), found.end());
  }
  std::vector<const Host*> hosts;
  for (const Host& host : layout.hosts) {
    const auto has = [&](const std::string& property) { return host.has_label(property); };
    if ((standing.hosts.empty() || named.contains(&host)) && std::ranges::all_of(standing.properties, has))
      hosts.push_back(&host);
  }
  return hosts;
}

/// It is worked out anew at each change of the configuration, and should not move away from its jobs, or to others'.
void put_best_first(std::vector<const Host*>& hosts, const std::string& name, const std::map<NodeId, NodeUse>& uses,
                    const std::map<NodeId, Amount>& held) {
  std::ranges::stable_sort(hosts, {}, [&](const Host* host) {
    const NodeUse* use = find_in(uses, host->node().id);
    return std::tuple(use == nullptr || !contains(use->reservations, name), !host->machine->takes_jobs(),
                      held.contains(host->node().id), use != nullptr ? use->until : Time{});
  });
}

/// The slots of each node that other reservations hold at some time in the periods.
std::map<NodeId, Amount> held_during(const Periods& periods, std::span<const Reservation> others) {
  std::map<NodeId, Amount> held;
  std::set<std::string_view> counted;
  for (const Reservation& other : others) {
    const auto overlaps = [&](const auto& period) { return period.first < other.end && other.start < period.second; };
    if (std::ranges::none_of(periods, overlaps) || !counted.insert(other.name).second) continue;
    for (const Share& share : other.allocation.shares)
      held[share.node] += static_cast<Amount>(share.pieces) * other.demand.request.chunks.at(share.chunk).slots;
  }
  return held;
}

/// A passing reservation, such as for maintenance, does not cost a standing one its hosts.
Reservation resources_of(const StandingReservation& standing, const std::vector<const Host*>& hosts,
                         std::map<NodeId, Amount> held, std::map<NodeId, Amount> held_for_good, Names& faults) {
  Reservation reservation{.name = standing.name, .label = standing.name, .guests = standing.guests};
  std::uint32_t left = standing.count.value_or(unbounded);
  for (const Host* host : hosts) {
    const Node& node = host->node();
    const std::uint32_t each = std::max(standing.slots.value_or(node.declared.slots), 1U);
    const auto free = static_cast<std::uint32_t>(std::max(0.0, node.declared.slots - held_for_good[node.id]));
    // A host that is named is taken in any case.
    const std::uint32_t taken = standing.count ? std::min(left, free / each) : std::min(1U, node.declared.slots / each);
    if (taken == 0) continue;
    if (taken * each + held[node.id] > node.declared.slots)
      faults.push_back(fmt::format("another reservation holds {} too", node.name));
    set_aside(reservation, node, standing.slots ? std::optional(taken * each) : std::nullopt);
    left -= taken;
  }
  if (standing.count && left > 0)
    faults.push_back(fmt::format("there is room for only {} of its {} tasks", *standing.count - left, *standing.count));
  if (faults.empty() && reservation.allocation.shares.empty()) faults.emplace_back("no node suits it");
  return reservation;
}

}  // namespace

std::vector<const Host*> hosts_matching(const Layout& layout, const NodeNames& names, const std::string& expression) {
  // A plain name means that host, and not also every host whose name contains it.
  std::vector<const Host*> hosts;
  const Names parts = split(expression, "|");
  for (const std::string& part : parts) {
    if (const std::optional<NodeId> id = names.find(part)) hosts.push_back(&layout.host(*id));
  }
  if (hosts.size() == parts.size()) return hosts;
  hosts.clear();
  constexpr std::size_t longest = 10'000;
  regex_t compiled{};
  if (expression.size() > longest ||
      ::regcomp(&compiled, expression.c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
    return hosts;
  for (const Host& host : layout.hosts) {
    if (::regexec(&compiled, host.node().name.c_str(), 0, nullptr, 0) == 0) hosts.push_back(&host);
  }
  ::regfree(&compiled);
  return hosts;
}

void set_aside(Reservation& reservation, const Node& node, std::optional<std::uint32_t> slots) {
  reservation.demand.request.chunks.resize(1);
  if (!slots) reservation.demand.request.sharing = Sharing::exclusive;
  reservation.allocation.shares.push_back(
      {.node = node.id, .host = node.name, .pieces = std::min(slots.value_or(unbounded), node.declared.slots)});
}

ReservationsInForce reservations_in_force(const Layout& layout, const NodeNames& names,
                                          const std::map<NodeId, NodeUse>& uses, Time midnight, std::uint32_t weekday) {
  ReservationsInForce found{layout.site().reservations};
  for (Reservation& reservation : found.all) {
    std::erase_if(reservation.allocation.shares, [&](const Share& share) { return !names.find_exact(share.host); });
    for (Share& share : reservation.allocation.shares) share.node = *names.find_exact(share.host);
  }
  // Those that take any hosts make way for those that name theirs.
  std::vector<StandingReservation> standings = layout.site().policy.standing_reservations;
  std::ranges::stable_partition(standings, [](const StandingReservation& each) { return !each.hosts.empty(); });
  for (const StandingReservation& standing : standings) {
    const Periods periods = periods_of(standing, midnight, weekday);
    Names faults;
    std::vector<const Host*> hosts = hosts_for(layout, names, standing, faults);
    const std::map<NodeId, Amount> held = held_during(periods, found.all);
    if (standing.count) put_best_first(hosts, standing.name, uses, held);
    const auto standing_ones = std::span(found.all).subspan(layout.site().reservations.size());
    Reservation occurrence = resources_of(standing, hosts, held, held_during(periods, standing_ones), faults);
    if (!faults.empty())
      found.faults.push_back(fmt::format("standing reservation {}: {}", standing.name, list_some(faults)));
    for (const auto& period : periods) {
      std::tie(occurrence.start, occurrence.end) = period;
      found.all.push_back(occurrence);
    }
  }
  return found;
}

}  // namespace oneq
