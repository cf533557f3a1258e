#pragma once

#include <variant>

#include "daemon/core/state.hpp"
#include "model/snapshot.hpp"

namespace oneq {
namespace event {

/// The job gets the state's `next_job` as its id.
struct Submit {
  Proposal job;
  BlobId script{};
  std::string key;
  std::string host;
  std::string agent;
  /// Those of its dependencies' jobs that are already history.
  std::vector<Job> finished_parents;
};

/// Replaces what a job asks for and what it waits for.
struct Amend {
  Proposal job;
  std::vector<Job> finished_parents;
};

struct SetHold {
  JobId job{};
  IndexSet tasks;
  Hold hold = Hold::user;
  bool on = true;
};

/// Waiting tasks end at once, and running ones when their processes have.
struct Cancel {
  JobId job{};
  IndexSet tasks;
  std::string by;
  /// Running tasks end at once too, without word from their node.
  bool force = false;
  /// Between the warning and the kill, in place of the job's own.
  std::optional<Seconds> grace;
};

struct Requeue {
  JobId job{};
  IndexSet tasks;
};

struct Signal {
  JobId job{};
  IndexSet tasks;
  int signal = 0;
};

struct Suspend {
  JobId job{};
  IndexSet tasks;
  bool on = true;
};

struct ClearError {
  JobId job{};
  IndexSet tasks;
};

struct SwapOrder {
  JobId one{};
  JobId other{};
};

/// The scheduler's decision.
struct Start {
  JobId job{};
  Index task = 0;
  Allocation allocation;
};

struct Progressed {
  RunKey key;
  int session = 0;
  Usage usage;
  Seconds walltime{0};
  std::string agent;
};

/// Nothing of a run is left on one agent's machine.
struct Ended {
  RunKey key;
  int session = 0;
  Usage usage;
  Outcome outcome;
  Time at{};
  /// What the outcome calls for, unless the run had been told to stop.
  Sequel sequel = Sequel::finish;
  /// The queue is at fault on that host, and is closed there.
  bool blames_queue = false;
  std::string agent;
};

/// Makes an agent's machine an outpost of a run, though none of its slots are there.
struct Enlist {
  RunKey key;
  std::string agent;
};

/// Takes up a run that the state knows nothing of. `job` counts only if its job is not live.
struct Adopt {
  Job job;
  Run run;
};

/// One change to the configuration, made whole or not at all.
struct Reconfigure {
  std::optional<Site> site;
  /// New nodes, or new versions of those with the same names.
  std::vector<Node> nodes;
  std::vector<NodeId> removed;
  std::optional<std::uint64_t> next_job;
};

struct AgentJoined {
  Agent agent;
  /// Every run that it has started and not been told to forget.
  std::vector<RunKey> runs;
};

struct AgentLeft {
  std::string agent;
};

/// An agent has been away for at least this long, by a clock that is never stepped.
struct Silent {
  std::string agent;
  Seconds duration{0};
};

/// Somebody who can know says that nothing runs on a node any more.
struct NodeGone {
  NodeId node{};
  std::string reason;
};

struct HealthReported {
  Names nodes;
  /// Empty if all is well.
  std::string fault;
};

struct LoadReported {
  Names nodes;
  Values load;
  /// By node; the empty name is the whole cluster.
  ByName<Values> sensed;
};

/// Time has passed.
struct Tick {
  ByName<Calendar::Mode> calendar_modes;
  /// The start of the local day, and which of the week that is, from Monday.
  Time midnight{};
  std::uint32_t weekday = 0;
};

/// Fair share starts afresh.
struct ForgetUse {};

}  // namespace event

using Event =
    std::variant<event::Submit, event::Amend, event::SetHold, event::Cancel, event::Requeue, event::Signal,
                 event::Suspend, event::ClearError, event::SwapOrder, event::Start, event::Progressed, event::Ended,
                 event::Reconfigure, event::AgentJoined, event::AgentLeft, event::LoadReported, event::Tick,
                 event::Enlist, event::Adopt, event::Silent, event::NodeGone, event::HealthReported, event::ForgetUse>;

/// Something for an agent to do.
struct Order {
  enum class Kind { launch, stop, signal, suspend, resume, set_limits };
  Kind kind = Kind::launch;
  RunKey key;
  std::string agent;
  int signal = 0;
  std::optional<Seconds> grace;
};

/// Something for accounting records, mail and waiting commands.
struct Notice {
  enum class Kind { queued, started, ended, deleted, aborted, suspended, resumed };
  Kind kind = Kind::queued;
  /// Only its job, unless it is about a run.
  RunKey key;
  std::string by;
};

/// What events leave to be done: first the rows are committed, and only then do orders and notices go out.
struct Effects {
  bool site_changed = false;
  /// To write, or to delete if they are no longer in the state.
  std::set<NodeId> nodes;
  std::set<JobId> jobs;
  std::set<RunKey> runs;
  std::map<JobId, Description> descriptions;
  /// These have left the state for the history.
  std::map<JobId, Job> finished_jobs;
  std::map<RunKey, Run> ended_runs;

  Names removed_nodes;
  std::vector<Order> orders;
  std::vector<Notice> notices;
  /// Some job might start now that could not before.
  bool reschedule = false;

  [[nodiscard]] const Job& job(const State& state, JobId id) const;
  [[nodiscard]] const Run& run(const State& state, const RunKey& key) const;
};

/// The one transition function. It reads no clock and does no I/O; if it throws a `Refusal`, nothing has changed.
void apply(State& state, Event event, Time now, Effects& effects);

/// Fills an empty state with what the store holds.
void restore(State& state, Snapshot snapshot, Time now);

/// What becomes of a task whose run was lost.
Sequel sequel_of_loss(const Job& job);

}  // namespace oneq
