#pragma once

#include "daemon/providers/catalogue.hpp"
#include "daemon/providers/keeper.hpp"

namespace oneq {

/// Nodes on demand, as the server sees them. It reviews the providers when something has changed or falls due, and
/// spends no more than a twentieth of the time on that.
class Providers {
 public:
  /// `turn` runs an action, and sees to it that a commit and `after_commit` follow.
  Providers(Loop& loop, Backend& backend, Keeper::Turn turn);

  /// The site has changed, and perhaps a provider with it.
  void reconfigure();
  /// `orders` are those that the commit let go, by agent.
  void after_commit(const Settings& orders, bool jobs_changed);
  void after_roll_back();
  /// As `Backend::supply_for`.
  std::optional<std::string> supply_for(const Demand& demand);

 private:
  using Clock = std::chrono::steady_clock;

  void review_soon();
  void review();
  [[nodiscard]] std::string outlook(const Provider& provider, Time now) const;

  Loop& loop_;
  Backend& backend_;
  Keeper::Turn turn_;
  /// By tag.
  ByName<Keeper> keepers_;
  Surveyor surveyor_;
  Survey survey_;
  std::optional<Catalogue> catalogue_;
  std::uint64_t revision_ = 0;
  Timer review_;
  bool review_is_near_ = false;
  Clock::time_point rested_{};
};

}  // namespace oneq
