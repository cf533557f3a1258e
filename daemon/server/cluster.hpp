#pragma once

#include "compat/personality.hpp"

namespace oneq {

/// The state and its store, kept in step. What events call for waits in an outbox until their rows are committed.
class Cluster final : public Backend {
 public:
  struct Outbox {
    /// Frames for the agent.
    std::string orders;
    Paperwork paperwork;
    std::set<JobId> changed_jobs;
  };

  /// `fresh` is the site if the home is new.
  Cluster(const Home& home, const Site& fresh, std::function<void()> on_change);

  [[nodiscard]] const State& state() const override { return *state_; }
  [[nodiscard]] const Home& home() const override { return home_; }
  Scheduler& scheduler() override { return *scheduler_; }
  Store& store() override { return store_; }
  void apply(Event event) override;
  void start_task(StartTask task) override { order(task); }
  void shut_down() override { stopping = true; }
  [[nodiscard]] Names problems() const override;

  void order(const Message& message);
  void take_report(Report report);
  /// Starts what can start, or as much of it as one turn has room for.
  void schedule();
  /// Lets time pass: start times, calendars and lapsing node sets.
  void tick();
  [[nodiscard]] std::optional<Time> next_tick() const;

  /// The jobs that have changed since this was last asked.
  std::set<JobId> take_changed_jobs() { return std::exchange(outbox_.changed_jobs, {}); }
  /// Whether anything is left for the next commit to act on.
  [[nodiscard]] bool has_news() const {
    return needs_scheduling_ || site_changed || !stillborn_.empty() || !outbox_.changed_jobs.empty();
  }
  /// Makes everything so far durable, and hands over what was waiting for that.
  Outbox commit();
  /// After a `StoreError`: goes back to the last commit.
  void roll_back();
  /// The records of the last commit that had any, which a crash may have kept from their files.
  Settings last_records();

  /// By file.
  ByName<Names> file_problems;
  bool nodes_changed = false;
  bool site_changed = true;
  bool stopping = false;

 private:
  void load(const Site& fresh);
  void carry_out(const Effects& effects, Time now);
  void save(const Effects& effects);
  void dispatch(const Order& given, const Effects& effects);

  const Home& home_;
  std::function<void()> on_change_;
  Store store_;
  std::unique_ptr<State> state_;
  std::unique_ptr<Scheduler> scheduler_;
  Outbox outbox_;
  /// Runs for which no launch could be made.
  std::vector<Report> stillborn_;
  bool site_unsaved_ = false;
  bool needs_scheduling_ = true;
  std::optional<Time> lapse_at_;
  std::optional<Time> calendar_edge_;
  Time history_pruned_{};
};

}  // namespace oneq
