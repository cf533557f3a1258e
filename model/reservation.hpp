#pragma once

#include "model/request.hpp"
#include "model/run.hpp"

namespace oneq {

/// The jobs that may use a reservation without naming it: those that match any of these. `ALL` matches any name.
struct Guests {
  Names users;
  Names groups;
  Names accounts;
  Names queues;
  Names services;
  std::optional<Seconds> up_to_walltime;
};

/// Resources that are set aside for a time.
struct Reservation {
  /// Unique among those that have not ended.
  std::string name;
  /// What its owner calls it.
  std::string label;
  Dialect dialect = Dialect::torque;
  Time made{};
  Time start{};
  Time end{};
  Demand demand;
  /// Without slot numbers.
  Allocation allocation;
  Guests guests;
  /// Guests too have to name it, and are then confined to it.
  bool only_by_name = false;
  /// A queue that exists for its jobs, and goes with it.
  std::string queue;
  Settings options;
};

/// A reservation that comes again on some days of each week.
struct StandingReservation {
  std::string name;
  /// Patterns or regular expressions; empty for any host.
  Names hosts;
  Names properties;
  /// At most so many of those hosts, or with `slots`, so many times that many slots.
  std::optional<std::uint32_t> count;
  std::optional<std::uint32_t> slots;
  /// From Monday; empty for all.
  IndexSet days;
  /// Since local midnight. It may end on a later day.
  Seconds from{0};
  Seconds until{86400};
  bool is_permanent = false;
  Guests guests;
};

}  // namespace oneq
