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

PastUse brought_forward(const FairShare::Entry& entry, Seconds memory, Time now) {
  const auto span = in_seconds(memory);
  const double passed = std::max(0.0, in_seconds(now - entry.past.as_of));
  const double faded = -std::expm1(-passed / span);
  return {entry.past.amount * (1 - faded) + entry.slots * span * faded, now};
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
    return entry.starts_with('@') ? in_user_set(site, entry.substr(1), demand) : entry == demand.owner;
  };
  const std::optional<Amount>& walltime = demand.request.limits.walltime;
  return std::ranges::any_of(guests.users, is_owner) || contains(guests.groups, demand.group) ||
         contains(guests.accounts, demand.account) || contains(guests.queues, demand.queue) ||
         (!guests.services.empty() && contains(guests.services, service_of(ranking_of(site), demand))) ||
         (guests.up_to_walltime && walltime && *walltime <= in_seconds(*guests.up_to_walltime));
}

void FairShare::restore(const PastUses& past) {
  for (const auto& [party, uses] : past) {
    for (const auto& [name, use] : uses) entries_[party][name].past = use;
  }
}

PastUses FairShare::saved(Seconds memory, Time now) const {
  PastUses past;
  for (const auto& [party, entries] : entries_) {
    for (const auto& [name, entry] : entries) {
      if (const PastUse use = brought_forward(entry, memory, now); use.amount > 0.001) past[party][name] = use;
    }
  }
  return past;
}

void FairShare::clear() {
  for (auto& [party, entries] : entries_) {
    for (auto& [name, entry] : entries) entry.past.amount = 0;
  }
}

void FairShare::count(const Ranking& ranking, const std::array<std::string, all_parties.size()>& parties, double slots,
                      Time now) {
  const auto add = [&](Entry& entry) {
    entry.past = brought_forward(entry, ranking.memory, now);
    entry.slots += slots;
    if (slots > 0) {
      ++entry.runs;
    } else {
      --entry.runs;
    }
  };
  add(entries_[Party::user][""]);
  for (const Party party : all_parties) {
    if (const std::string& name = parties.at(static_cast<std::size_t>(party)); !name.empty())
      add(entries_[party][name]);
  }
}

double FairShare::percent(Party party, std::string_view name, Seconds memory, Time now) const {
  const auto amount = [&](Party of, std::string_view whose) {
    const auto* entries = find_in(entries_, of);
    const Entry* entry = entries != nullptr ? find_in(*entries, whose) : nullptr;
    return entry != nullptr ? brought_forward(*entry, memory, now).amount : 0;
  };
  const double all = amount(Party::user, "");
  return all > 0 && !name.empty() ? 100 * amount(party, name) / all : 0;
}

std::uint64_t FairShare::runs(Party party, std::string_view name) const {
  const auto* entries = find_in(entries_, party);
  const Entry* entry = entries != nullptr ? find_in(*entries, name) : nullptr;
  return entry != nullptr ? entry->runs : 0;
}

Names FairShare::names(Party party) const {
  Names all;
  if (const auto* entries = find_in(entries_, party)) {
    for (const auto& [name, entry] : *entries) {
      if (!name.empty()) all.push_back(name);
    }
  }
  return all;
}

}  // namespace oneq
