#pragma once

#include "compat/command.hpp"
#include "daemon/providers/calls.hpp"
#include "daemon/providers/survey.hpp"

namespace oneq {

/// Takes one provider's machines from their order to their release.
///
/// A lease is committed before its machine is requested, and nothing is requested but right after a list, so a crash
/// at any point neither leaks a machine nor orders one twice. What is only in memory here is timing.
class Keeper {
 public:
  using Turn = ProviderCalls::Turn;

  Keeper(Loop& loop, Backend& backend, const Provider& provider, Turn turn);

  /// Notes that something was sent to the agent of this node, which so has not been idle.
  void note_work(const std::string& node);
  /// Brings the leases up to date with the nodes.
  void follow(Provider& provider, Time now);
  /// Gives back what is idle, and plans the calls to the provider. Returns when it next has something to do.
  std::optional<Time> act(Provider& provider, const Survey& survey, Time now);
  /// For after the commit of what `act` did.
  void start_calls() { calls_.start_planned(); }
  /// If that commit fails.
  void forget_planned_calls() { calls_.forget_planned(); }
  [[nodiscard]] bool is_calling() const { return calls_.count() > 0; }

 private:
  [[nodiscard]] const Machine* machine_of(const Lease& lease) const;
  void welcome(Provider& provider, Lease& lease, const Machine& machine, Time now);
  /// Takes its node out, if it has one, and keeps it from coming back.
  void retire(Lease& lease, const std::string& why);
  void retire_idle(Provider& provider, const Survey& survey, Time now);
  void wake_by(Time time) { due_ = std::min(time, due_.value_or(time)); }
  void hurry() { list_interval_ = Seconds{1}; }

  void plan_list();
  void take_list(Provider& provider, const Listing& listing, Time now);
  /// False if the lease is over.
  bool take_entry(Provider& provider, Lease& lease, const Listing::Entry* entry, Time now);
  void plan_growth(std::uint32_t count, Time now);
  void plan_request(Provider& provider, Time now);
  void plan_releases(const Provider& provider, Time now);

  Backend& backend_;
  const Source& source_;
  std::string name_;
  ProviderCalls calls_;

  std::set<std::string> worked_;
  ByName<Time> idle_since_;
  ByName<Time> release_at_;
  std::optional<Time> due_;
  /// Lists grow rarer while nothing happens.
  Time listed_at_{};
  Seconds list_interval_{1};
  bool is_listing_ = false;
  bool last_list_worked_ = false;
  /// How many machines the list that has just come had; absent once it has been acted on.
  std::optional<std::size_t> fresh_count_;
  /// When the provider last agreed to grow, if no list has come since.
  std::optional<Time> grown_at_;
};

}  // namespace oneq
