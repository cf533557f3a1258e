#pragma once

#include "daemon/scheduler/alternatives.hpp"
#include "daemon/scheduler/timeline.hpp"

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
    queue_failed,
    /// It is only lent, and goes before the job would end.
    node_expiring,
    /// The job's reservation has not begun, or ends too soon.
    outside_reservation,
    reservation_full
  };

  Kind kind = Kind::meter;
  /// For a meter: what a piece needs of it, and what it can hold.
  Charge charge;
  std::uint32_t place = 0;
  /// What has booked the meter, if it would do but for that.
  const Booking* booking = nullptr;
};

/// One try at placing a demand.
struct Trial {
  const State& state;
  const Demand& demand;
  Conditions conditions = Conditions::present;
  /// Null to look only at what runs now. Under ideal conditions it only says what the job's reservation holds.
  const Timeline* timeline = nullptr;
  Window window;
  /// It may take the slots of preemptible jobs.
  bool preempts = false;
  /// Filled in if given.
  std::vector<Obstacle>* obstacles = nullptr;

  /// Something was in the way that would not be in another owner's.
  bool was_personal = false;
  /// Something of the whole cluster's that has too little left for it, wherever it goes.
  const Gauge* blocker = nullptr;
};

/// Where a job's pieces would go within one alternative, without slot numbers.
std::optional<Allocation> place(Trial& trial, const Alternative& alternative);

/// Picks the slots and devices of each share.
void choose_slots(const State& state, const Demand& demand, Allocation& allocation);

/// The reservation whose resources a job uses; empty if none.
std::string reservation_entered(const State& state, const Allocation& allocation, const Window& window);

/// The cores among `free` that form the pattern; empty if none do.
IndexSet cores_in_pattern(const std::vector<Core>& cores, const IndexSet& free, const CorePattern& pattern);
CoreAddress address_of(const std::vector<Core>& cores, Index core);

/// The `count` of the `free` cores that lie closest together.
IndexSet closest_cores(const std::vector<Core>& cores, const IndexSet& free, std::uint64_t count);

}  // namespace oneq
