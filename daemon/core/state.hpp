#pragma once

#include "daemon/core/backlog.hpp"
#include "daemon/core/demand_pool.hpp"
#include "daemon/core/fair_share.hpp"
#include "daemon/core/job_index.hpp"
#include "daemon/core/ledger.hpp"
#include "daemon/core/parties.hpp"
#include "daemon/core/reservations.hpp"
#include "daemon/core/tally.hpp"

namespace oneq {

/// A job, and what it awaits of another.
struct Waiter {
  Dependency dependency;
  JobId job{};

  /// Those who await the same stand together, in the order of the tasks.
  friend bool operator<(const Waiter& left, const Waiter& right) {
    return std::tie(left.dependency.task, left.dependency.on, left.dependency.count, left.job) <
           std::tie(right.dependency.task, right.dependency.on, right.dependency.count, right.job);
  }
};

/// An unfinished job, with what follows from it and from the others.
struct LiveJob {
  Job job;
  /// The tasks that only a lack of room keeps from starting.
  IndexSet ready;
  /// Its dependencies that are not met yet, and those of other jobs on it.
  std::set<Dependency> unmet;
  std::set<Waiter> waiters;
  /// When it last came to have a ready task.
  Time ready_since{};
  /// When it was submitted, by the backlog's clock.
  Time arrival{};
  /// While it has a ready task.
  std::optional<Backlog::Ticket> ticket;
  Tally::Entry tallied;

  [[nodiscard]] JobClass::Member member() const {
    return {job.order, job.id, job.ranks_from.value_or(job.submitted), arrival, ready_since};
  }
};

/// The cluster. Only `apply` and `restore` change it.
class State {
 public:
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  [[nodiscard]] const Layout& layout() const { return derived().layout; }
  [[nodiscard]] const Ledger& ledger() const { return derived().ledger; }
  /// With the occurrences of the standing ones.
  [[nodiscard]] const std::vector<Reservation>& reservations() const { return in_force().all; }
  [[nodiscard]] const Names& reservation_faults() const { return in_force().faults; }
  /// What the runs inside a reservation hold of a meter.
  [[nodiscard]] const Gauge& gauge_inside(const std::string& reservation, const Meter& meter) const {
    return derived().inside[reservation].open_gauge(meter);
  }
  /// When a run is expected to end.
  [[nodiscard]] Time due(const RunKey& key) const { return derived().entries.at(key).due; }
  /// False for a place that is sure to start nothing: its node is down or closed, or its queue is stopped there.
  [[nodiscard]] bool is_in_service(std::uint32_t place) const { return derived().in_service[place] != 0; }
  /// A job that preempts takes slot `n` under this number plus `n`.
  static Index first_preempting_slot(Index slots) { return 64 * slots; }
  [[nodiscard]] IndexSet slots_taken_over(const Machine& machine) const;

  [[nodiscard]] std::vector<Node> nodes() const;
  [[nodiscard]] const Machine* find_machine(std::string_view name) const;
  [[nodiscard]] const Job* find_job(JobId id) const;

  [[nodiscard]] const Run* find_run(JobId id, Index task) const;

  /// Whether a queue's jobs on a host are stopped: by hand, by its calendar or by a queue above it.
  [[nodiscard]] bool is_suspended(const Instance& instance) const;
  [[nodiscard]] bool is_subordinated(const Instance& instance) const;
  [[nodiscard]] Calendar::Mode calendar_mode(const Instance& instance) const;
  /// The load threshold that the host has reached, if any.
  [[nodiscard]] std::optional<std::string> overload(const Instance& instance) const;

  /// To be called after any change to the site or to a node.
  void reconfigured();
  /// Enough where a node has only come up or gone down.
  void note_presence(const Machine& machine);
  /// To be called after new readings of load.
  void note_readings(bool are_sensed);
  /// Enters a run in the books of its nodes, or takes it out.
  void occupy(const Run& run, Time now);
  void vacate(const Run& run, Time now);

  Site site;
  std::map<NodeId, Machine> machines;
  NodeNames node_names;
  std::map<JobId, LiveJob> jobs;
  std::map<RunKey, Run> runs;
  /// Each run under every agent that has, or had, a part of it.
  std::set<std::pair<std::string, RunKey>> runs_by_agent;
  DemandPool demands;
  JobIndex job_index;
  Backlog backlog;
  Tally tally;
  FairShare fair_share;
  std::set<std::pair<Time, JobId>> deferred;
  std::uint64_t next_job = 1;

  /// By their own names, and by the lower-case names of the nodes that each speaks for.
  ByName<std::shared_ptr<const Agent>> agents;
  Values sensed_globally;
  ByName<Calendar::Mode> calendar_modes;
  /// Changes whenever a condition could come out differently.
  std::uint64_t revision = 0;
  /// Changes with each report of load, which only conditions on measured values depend on.
  std::uint64_t readings = 0;
  /// The names of the values that have been reported.
  std::set<std::string, std::less<>> measured;
  /// Changes whenever a job that did not fit might now, and with every event.
  std::uint64_t loosenings = 0;
  std::uint64_t changes = 0;
  /// The next tick finds out which runs the configuration suspends, so that a long script of changes does that once.
  bool suspensions_are_stale = true;
  /// The start of the local day, and which of the week that is, from Monday.
  Time midnight{};
  std::uint32_t weekday = 0;

 private:
  struct Derived {
    struct Entry {
      Tab tab;
      Time due{};
    };

    Layout layout;
    Ledger ledger;
    std::optional<ReservationsInForce> reservations;
    ByName<Ledger> inside;
    std::map<RunKey, Entry> entries;
    std::vector<char> in_service;
  };

  void enter_in_books(const Run& run) const;
  void build_derived() const;
  [[nodiscard]] const ReservationsInForce& in_force() const;
  /// Built on demand, so that a long script of changes does not rebuild it for each.
  Derived& derived() const {
    if (!derived_) build_derived();
    return *derived_;
  }
  mutable std::unique_ptr<Derived> derived_;
  /// Whom each run's use is counted for.
  std::map<RunKey, Backlog::Parties> payers_;
};

}  // namespace oneq
