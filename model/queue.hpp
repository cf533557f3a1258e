#pragma once

#include <optional>

#include "model/request.hpp"
#include "model/rule.hpp"

namespace oneq {

/// A setting that single hosts or `@groups` may override.
template <class T>
struct PerHost {
  T value;
  ByName<T> overrides;
};

/// How many jobs may run at once.
struct RunCeilings {
  std::optional<std::uint32_t> total;
  std::optional<std::uint32_t> per_user;
  std::optional<std::uint32_t> per_group;
  /// And what they may hold together, by what rules count.
  Values together;
  /// Further limits, by the setting that each comes from.
  ByName<std::vector<RuleSet>> stated;
};

/// A list of names that applies only while it is switched on.
struct AccessList {
  std::optional<bool> enabled;
  /// `name` or `name@host`; a leading `-` denies.
  Names entries;

  /// The entry that fits most closely decides, wherever it stands. `localhost` in an entry means `server`.
  [[nodiscard]] bool admits(std::string_view name, const std::string& host = {}, const std::string& server = {}) const;
};

struct Queue {
  std::string name;
  /// Whether it passes jobs on to `destinations` rather than running them.
  std::optional<bool> routes;
  Names destinations;
  std::optional<bool> from_route_only;
  /// Takes new jobs.
  std::optional<bool> enabled;
  /// Starts its jobs.
  std::optional<bool> started;

  /// Jobs that wait in a queue with a higher one go first.
  std::optional<int> priority;

  /// Hosts and `@groups`; absent for every node.
  std::optional<Names> hosts;
  /// What a node must have to serve this queue.
  Condition needs;
  /// Hosts on which it starts no jobs.
  Names disabled_hosts;
  Names suspended_hosts;
  /// Hosts on which its own scripts failed, with how; it starts no jobs there until that is cleared.
  Settings failed_hosts;
  PerHost<std::uint32_t> sequence{};
  /// Absent for all of the node's.
  PerHost<std::optional<std::uint32_t>> slots;
  /// Parallel jobs go by `environments` instead.
  PerHost<bool> refuses_batch{};
  PerHost<bool> refuses_immediate{};
  PerHost<Names> environments;
  PerHost<Values> resources;
  /// A host whose load reaches one of these takes no more jobs in this queue.
  PerHost<Values> load_thresholds;
  /// Queues that are suspended on a host while this one uses so many slots there; 0 for all of its slots.
  PerHost<Amounts> subordinates;
  PerHost<std::string> calendar;
  /// The most that one job may ask for.
  ByName<PerHost<std::optional<Value>>> maximum;
  Values minimum;
  Values defaults;
  RunCeilings ceilings;

  AccessList users;
  AccessList groups;
  PerHost<Names> allowed_sets;
  PerHost<Names> denied_sets;
  PerHost<Names> projects;
  PerHost<Names> denied_projects;

  /// Settings that only a dialect reads.
  ByName<PerHost<std::string>> options;

  [[nodiscard]] std::string option(std::string_view key, std::string_view fallback = {}) const {
    const auto* found = find_in(options, key);
    return found != nullptr ? found->value : std::string(fallback);
  }
};

}  // namespace oneq
