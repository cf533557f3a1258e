// The keys of maui.cfg for priorities, fair share, backfill, preemption and standing reservations.
#pragma once

#include <functional>

#include "model/site.hpp"

namespace oneq {

class MauiRanking {
 public:
  /// False for a key that is none of these.
  bool set(const std::string& written, const std::function<std::string()>& value);
  /// An attribute of `USERCFG[name]` and its like; the empty name is the default.
  bool set_standing(Party party, const std::string& name, const std::string& attribute, std::string_view text);
  bool set_reservation(const std::string& name, const std::string& attribute, std::string_view text);
  void finish(Policy& policy);

  static Names keys();

 private:
  Ranking& ranking() { return ranking_ ? *ranking_ : ranking_.emplace(); }

  std::optional<Ranking> ranking_;
  /// The weights and fair-share numbers, by their keys.
  Amounts numbers_;
  bool has_fair_share_ = false;
  bool never_protects_ = false;
  std::vector<StandingReservation> reservations_;
  Names weekly_reservations_;
};

}  // namespace oneq
