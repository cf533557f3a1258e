#pragma once

#include "daemon/core/state.hpp"
#include "daemon/web/scan.hpp"

namespace oneq {

struct Occupancy {
  Amount used = 0;
  /// What is used, and what is free on nodes that take jobs.
  Amount usable = 0;

  void add(const Machine& machine, Amount its_use, Amount its_total);
  void add_slots(const Machine& machine);
  bool operator==(const Occupancy&) const = default;
};

/// The cluster in figures.
class Census {
 public:
  /// True once it is complete.
  bool go_on(const State& state, Time now);

  /// By state, with every state.
  Amounts nodes;
  /// By queue and state. A job that may use any queue is under the empty name.
  ByName<Amounts> jobs;
  Occupancy slots;
  Occupancy memory;
  Occupancy gpus;
  Amount running_tasks = 0;
  Amount waiting_tasks = 0;
  /// Of the jobs that only a lack of room keeps waiting.
  Seconds longest_wait{0};

 private:
  Scan<NodeId> of_nodes_;
  Scan<JobId> of_jobs_;
};

}  // namespace oneq
