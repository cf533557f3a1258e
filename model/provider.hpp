// Where nodes can be had on demand, and which have been.
#pragma once

#include "model/node.hpp"

namespace oneq {

/// One machine, from before it is ordered until its provider no longer lists it.
struct Lease {
  enum class Phase { coming, working, leaving };
  std::string node;
  Phase phase = Phase::coming;
  /// The id of the token that is for it alone, until it has joined.
  std::string token;
  Time ordered{};
  /// A new machine may be slow to show in the provider's list. From this time on, its absence is believed.
  Time expected{};
  /// When the provider first said that it no longer waits in a queue.
  std::optional<Time> started;
  /// The provider's own id for it; empty until it has been listed.
  std::string handle;
  /// What the provider last said of it.
  std::string remark;
  bool has_run_a_job = false;
};

/// In the order of `Lease::Phase`.
inline constexpr std::array lease_phases{"coming", "working", "leaving"};

/// What one of a provider's nodes is like.
struct NodeShape {
  std::uint32_t cores = 1;
  std::optional<Amount> memory;
  std::optional<Seconds> lifetime;
  Names properties;
  Names groups;
};

/// What a manager sets.
struct ProviderTerms {
  std::uint32_t max_nodes = 1;
  /// The most machines that have been ordered and have yet to join.
  std::uint32_t backlog = 10;
  Seconds idle_timeout{300};
  Seconds boot_timeout{900};
  Seconds call_timeout{60};
  Seconds retry_delay{10};
};

struct Provider {
  /// Its nodes are called NAME-NUMBER.
  std::string name;
  std::string kind;
  /// Tells its machines from those of another cluster's provider of the same name.
  std::string tag;
  Names arguments;
  /// Where its machines find the server; empty for where that listens.
  std::string server;
  NodeShape shape;
  ProviderTerms terms;

  /// Learned from the nodes that have joined.
  std::optional<Hardware> seen_hardware;
  std::optional<Seconds> seen_lifetime;

  std::vector<Lease> leases;
  std::uint64_t next_number = 1;
  /// Something has been ordered since the last list, so there may be machines that have no lease yet.
  bool awaits_list = false;
  /// Rounds of orders that have failed since a new node last ran a job.
  std::uint32_t failures = 0;
  Time failed_at{};
  std::string error;
  Time error_at{};
  /// Why the provider, by its own word, takes no orders just now.
  std::string obstacle;
  bool paused = false;
  /// It goes with its last machine.
  bool removed = false;

  [[nodiscard]] std::uint32_t count(Lease::Phase phase) const {
    return static_cast<std::uint32_t>(std::ranges::count(leases, phase, &Lease::phase));
  }
  [[nodiscard]] std::uint32_t headroom() const {
    return terms.max_nodes - std::min<std::size_t>(terms.max_nodes, leases.size());
  }
  [[nodiscard]] bool takes_orders() const { return !paused && !removed; }
  [[nodiscard]] std::string node_name(std::string_view number) const { return name + "-" + std::string(number); }
  /// The delay doubles with each failure.
  [[nodiscard]] Time retry_at() const {
    return failures == 0 ? Time{} : failed_at + terms.retry_delay * (1U << std::min(failures - 1, 10U));
  }
};

}  // namespace oneq
