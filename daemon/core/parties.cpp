#include "daemon/core/parties.hpp"

#include <cmath>

#include "model/names.hpp"

namespace oneq {
namespace {

const Standing* find_standing(const Ranking& ranking, Party party, std::string_view name) {
  const auto* of_party = find_in(ranking.standings, party);
  return of_party != nullptr ? find_in(*of_party, name) : nullptr;
}

bool has_flag(const Ranking& ranking, const Demand& demand, bool Standing::*flag) {
  if (ranking.standings.empty()) return false;
  return standing_of(ranking, Party::service, service_of(ranking, demand)).*flag ||
         standing_of(ranking, Party::queue, demand.queue).*flag;
}

}  // namespace

const Ranking& ranking_of(const Site& site) { return site.policy.ranking ? *site.policy.ranking : site.ranking; }

JobOrder order_of(const Site& site) {
  return site.order.value_or(ranking_of(site).weights ? JobOrder::weighted : JobOrder::shortest);
}

Standing standing_of(const Ranking& ranking, Party party, const std::string& name) {
  const Standing* usual = find_standing(ranking, party, "");
  const Standing* own = find_standing(ranking, party, name);
  if (own == nullptr || usual == nullptr) return own != nullptr ? *own : usual != nullptr ? *usual : Standing{};
  Standing standing = *own;
  if (!own->target) standing.bound = usual->bound;
  for (const auto number : {&Standing::priority, &Standing::target, &Standing::divided}) {
    if (!(own->*number)) standing.*number = usual->*number;
  }
  if (own->default_service.empty()) standing.default_service = usual->default_service;
  if (own->services.empty()) standing.services = usual->services;
  return standing;
}

std::string service_of(const Ranking& ranking, const Demand& demand) {
  if (ranking.standings.empty()) return "";
  std::string usual;
  for (const Party party : {Party::user, Party::group, Party::account, Party::queue}) {
    const Standing standing = standing_of(ranking, party, party_of(ranking, demand, party));
    if (!demand.service.empty() &&
        (standing.default_service == demand.service || contains(standing.services, demand.service)))
      return demand.service;
    if (usual.empty()) usual = standing.default_service;
  }
  return usual;
}

std::string party_of(const Ranking& ranking, const Demand& demand, Party party) {
  if (party == Party::service) return service_of(ranking, demand);
  constexpr std::array fields{&Demand::owner, &Demand::group, &Demand::account, &Demand::project, &Demand::queue};
  return demand.*fields.at(static_cast<std::size_t>(party));
}

bool preempts(const Ranking& ranking, const Demand& demand) { return has_flag(ranking, demand, &Standing::preempts); }

bool is_preemptible(const Ranking& ranking, const Demand& demand) {
  return has_flag(ranking, demand, &Standing::preemptible) && !preempts(ranking, demand);
}

bool is_guest(const Site& site, const Guests& guests, const Demand& demand) {
  const auto is_owner = [&](const std::string& entry) {
    return entry.starts_with('@') ? in_user_set(site, entry.substr(1), demand)
                                  : entry == demand.owner || entry == "ALL";
  };
  const std::optional<Amount>& walltime = demand.request.limits.walltime;
  const auto lists = [](const Names& names, const std::string& name) {
    return contains(names, name) || contains(names, "ALL");
  };
  return std::ranges::any_of(guests.users, is_owner) || lists(guests.groups, demand.group) ||
         lists(guests.accounts, demand.account) || lists(guests.queues, demand.queue) ||
         (!guests.services.empty() && lists(guests.services, service_of(ranking_of(site), demand))) ||
         (guests.up_to_walltime && walltime && *walltime <= in_seconds(*guests.up_to_walltime));
}

}  // namespace oneq
