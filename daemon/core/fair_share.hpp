#pragma once

#include "daemon/core/parties.hpp"

namespace oneq {

/// How much each party has used, with older use fading.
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
  [[nodiscard]] const Entry* find(Party party, std::string_view name) const;

  /// The empty name of a user counts everybody.
  std::map<Party, ByName<Entry>> entries_;
};

}  // namespace oneq
