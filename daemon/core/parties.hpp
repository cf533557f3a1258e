// Whom a job belongs to, and what the site says of them.
#pragma once

#include <array>

#include "model/site.hpp"

namespace oneq {

inline constexpr std::array all_parties{Party::user,    Party::group, Party::account,
                                        Party::project, Party::queue, Party::service};

/// That of the scheduler's configuration file if it sets anything, and otherwise the site's.
const Ranking& ranking_of(const Site& site);
JobOrder order_of(const Site& site);

/// Its own standing, with the default's filling the gaps.
Standing standing_of(const Ranking& ranking, Party party, const std::string& name);
/// The level that the job asks for if it may, and otherwise its default.
std::string service_of(const Ranking& ranking, const Demand& demand);
std::string party_of(const Ranking& ranking, const Demand& demand, Party party);
bool preempts(const Ranking& ranking, const Demand& demand);
bool is_preemptible(const Ranking& ranking, const Demand& demand);

bool is_guest(const Site& site, const Guests& guests, const Demand& demand);

}  // namespace oneq
