#pragma once

// Private to the core: one event being applied.

#include "daemon/core/events.hpp"

namespace oneq {

class Transition {
 public:
  Transition(State& state, Time now, Effects& effects) : state_(state), now_(now), effects_(effects) {}

  // job_events.cpp
  void on(event::Submit& submit);
  void on(event::Amend& amend);
  void on(const event::SetHold& hold);
  void on(const event::Cancel& cancel);
  void on(const event::ClearError& clear);
  void on(const event::SwapOrder& swap);
  void on(event::Tick& tick);
  void on(const event::ForgetUse& /*all*/) { state_.fair_share.clear(); }
  /// Works out what a job that has just entered the state waits for.
  void link(LiveJob& live, const std::vector<Job>& finished_parents);
  /// Follows up every job that changed: what is ready, what has finished, and who depended on that.
  void settle();

  // run_events.cpp
  void on(event::Start& start);
  void on(const event::Progressed& progress);
  void on(event::Ended& ended);
  void on(const event::Enlist& enlist);
  void on(const event::Requeue& requeue);
  void on(const event::Signal& signal);
  void on(const event::Suspend& suspend);

  // node_events.cpp
  void on(event::Reconfigure& change);

  // agent_events.cpp
  void on(event::AgentJoined& joined);
  void on(const event::AgentLeft& left);
  void on(const event::Silent& silent);
  void on(const event::NodeGone& gone);
  void on(event::LoadReported& report);
  void on(const event::HealthReported& report);
  void on(event::Adopt& adopt);

  /// Jobs then have been ready since they last changed.
  bool is_restoring = false;

 private:
  LiveJob& live_job(JobId id);
  /// To be called after any change to a job.
  void touch(LiveJob& live);
  /// Gives a job what was proposed for it.
  void accept(Job& job, Proposal proposal);
  void withdraw(LiveJob& live);
  void refresh(LiveJob& live);
  void finish(LiveJob& live);

  void unlink(LiveJob& live);
  /// Ends the job if the dependency can never be met. False while it is undecided.
  bool judge(LiveJob& live, const Dependency& dependency, const Job& parent);
  void judge_waiters(LiveJob& parent);
  [[nodiscard]] IndexSet without_blocked(const LiveJob& live, IndexSet tasks) const;
  void refuse_cycle(JobId id, const std::vector<Dependency>& dependencies) const;

  std::vector<Run*> runs_of(JobId id, const IndexSet& tasks);
  /// Gives an order to every agent on whose machine the run is active.
  void tell_agents(const Run& run, Order given);
  void take_end(Run& run, event::Ended ended);
  void take_end_of_script(Run& run, event::Ended ended);
  void stop(Run& run, Sequel sequel, std::optional<Seconds> grace);
  void end(Run& run, Time at, Sequel sequel);
  void set_suspension(Run& run, bool Run::*cause, bool on);
  void update_suspension(Run& run);
  void update_suspensions(const Machine& machine);

  void check(const event::Reconfigure& change) const;
  /// Deletes the jobs that are confined to reservations which are no more.
  void end_reservations(const Names& ended);
  void expire_reservations();
  void put_node(Node node);
  /// Takes each node out now if it is idle, and otherwise when it becomes so.
  void remove_nodes(const std::vector<NodeId>& ids);

  void attach(Machine& machine);
  [[nodiscard]] std::vector<RunKey> runs_active_on(const std::string& agent) const;
  void reconcile(Run& run, const Agent& agent, bool known_to_it);
  /// Takes a run to be over on a machine that has not said so.
  void give_up(Run& run, const std::string& agent, std::string reason, std::optional<Sequel> sequel = {});
  void count_launch(const Run& run, const event::Ended& ended);
  /// An empty note brings the node back.
  void set_offline(Machine& machine, const std::string& note);

  State& state_;
  Time now_;
  Effects& effects_;
  std::set<JobId> unsettled_;
};

}  // namespace oneq
