#pragma once

#include "daemon/scheduler/alternatives.hpp"

namespace oneq {

enum class Conditions {
  present,
  /// As now, but past the limit rules and into stopped queues: a manager has ordered the start.
  forced,
  /// Every node is up and idle, and no limit rule applies.
  ideal
};

/// Why a place took no piece, or fewer than were wanted.
struct Obstacle {
  enum class Kind {
    meter,
    node_down,
    node_offline,
    node_leaving,
    queue_stopped,
    queue_suspended,
    overloaded,
    other_user,
    queue_failed
  };
  Kind kind = Kind::meter;
  /// For a meter: what a piece needs of it, and what it can hold.
  Charge charge;
  std::uint32_t place = 0;
};

/// Where a job's pieces would go within one alternative, without slot numbers. Obstacles are noted if asked for.
std::optional<Allocation> place(const State& state, const Demand& demand, const Alternative& alternative,
                                Conditions conditions, std::vector<Obstacle>* obstacles = nullptr);

/// Picks the slots and devices of each share.
void choose_slots(const State& state, const Request& request, Allocation& allocation);

/// The cores among `free` that form the pattern; empty if none do.
IndexSet cores_in_pattern(const std::vector<Core>& cores, const IndexSet& free, const CorePattern& pattern);
CoreAddress address_of(const std::vector<Core>& cores, Index core);

/// The `count` of the `free` cores that lie closest together.
IndexSet closest_cores(const std::vector<Core>& cores, const IndexSet& free, std::uint64_t count);

}  // namespace oneq
