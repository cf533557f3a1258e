// Whom a job belongs to, what the site says of them, and how much they have used.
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

class FairShare {
 public:
  struct Entry {
    PastUse past;
    double slots = 0;
    std::uint64_t runs = 0;
  };

  void restore(const PastUses& past);
  [[nodiscard]] PastUses saved(Seconds memory, Time now) const;
  void clear();

  /// A run of `slots` starts, or with a negative number, ends.
  void count(const Ranking& ranking, const std::array<std::string, all_parties.size()>& parties, double slots,
             Time now);
  /// Of all that has been used.
  [[nodiscard]] double percent(Party party, std::string_view name, Seconds memory, Time now) const;
  [[nodiscard]] std::uint64_t runs(Party party, std::string_view name) const;
  [[nodiscard]] Names names(Party party) const;

 private:
  /// The empty name of a user counts everybody.
  std::map<Party, ByName<Entry>> entries_;
};

}  // namespace oneq
