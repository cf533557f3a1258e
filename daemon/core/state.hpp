#pragma once

#include "daemon/core/ledger.hpp"
#include "model/job.hpp"

namespace oneq {

/// An unfinished job, with what follows from it and from the others.
struct LiveJob {
  Job job;
  /// The tasks that only a lack of room keeps from starting.
  IndexSet ready;
  /// Its dependencies that are not met yet, by the job they are on.
  std::multimap<JobId, Dependency> unmet;
  std::set<JobId> dependents;
  /// When it last came to have a ready task.
  Time ready_since{};
};

/// The cluster. Only `apply` and `restore` change it.
class State {
 public:
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  [[nodiscard]] const Layout& layout() const { return derived().layout; }
  [[nodiscard]] const Ledger& ledger() const { return derived().ledger; }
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
  /// Enters a run in the books of its nodes, or takes it out.
  void occupy(const Run& run);
  void vacate(const Run& run);

  Site site;
  std::map<NodeId, Machine> machines;
  NodeNames node_names;
  std::map<JobId, LiveJob> jobs;
  std::map<RunKey, Run> runs;
  /// The jobs that have ready tasks, in classes of equal demands, each in its order.
  std::map<Demand, std::set<std::pair<std::uint64_t, JobId>>> ready;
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

 private:
  struct Derived {
    Layout layout;
    Ledger ledger;
  };
  /// Built on demand, so that a long script of changes does not rebuild it for each.
  Derived& derived() const;
  mutable std::unique_ptr<Derived> derived_;
};

}  // namespace oneq
