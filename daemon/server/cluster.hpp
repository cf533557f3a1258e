#pragma once

#include "base/system.hpp"
#include "compat/personality.hpp"

namespace oneq {

/// The state and its store, kept in step. What events call for waits in an outbox until their rows are committed.
class Cluster final : public Backend {
 public:
  struct Outbox {
    /// Frames, by agent.
    Settings orders;
    ByName<Dismissed> dismissals;
    Paperwork paperwork;
    std::set<JobId> changed_jobs;
    /// The frame of a provisional launch.
    std::string ahead;
  };

  /// `fresh` is the site if the database is new.
  Cluster(const Home& home, const std::string& database, const Site& fresh, std::function<void()> on_change,
          std::function<Time()> clock = current_time);

  [[nodiscard]] const State& state() const override { return *state_; }
  [[nodiscard]] const Home& home() const override { return home_; }
  Scheduler& scheduler() override { return *scheduler_; }
  Store& store() override { return store_; }
  void apply(Event event) override;
  void dismiss(const std::string& host, Dismissed dismissal) override;
  [[nodiscard]] Seconds absence_of(const std::string& agent) const override;
  [[nodiscard]] const std::string& stoppage() const override { return stoppage_; }
  void shut_down() override { stopping = true; }
  [[nodiscard]] Names problems() const override;

  std::optional<std::string> supply_for(const Demand& demand) override {
    return supply ? supply(demand) : std::nullopt;
  }
  void set_stoppage(std::string reason);
  const std::string& identity();

  void order(const std::string& agent, const Message& message);
  /// An agent's coming, its word of its machine or its runs, and its going.
  void join(const std::string& agent, const std::string& address, Hello hello);
  void hear(const std::string& agent, const Message& message);
  void leave(const std::string& agent);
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
  /// An unfinished job is written once for each commit, however often it changes.
  void save_jobs();
  /// Makes everything so far durable, and hands over what was waiting for that.
  Outbox commit();
  /// After a `StoreError`: goes back to the last commit.
  void roll_back();
  /// The records of the last commit that had any, which a crash may have kept from their files.
  Settings last_records();

  std::function<std::optional<std::string>(const Demand&)> supply;
  /// Gives the server's own agent a frame while the commit is under way. That agent ends with its link.
  std::function<void(std::string)> send_ahead;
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
  void launch(const Order& given, const Job& job, const Run& run);
  void take_report(const std::string& agent, Report report);
  void take_readings(const std::string& agent, const Readings& readings);

  const Home& home_;
  std::function<void()> on_change_;
  std::function<Time()> clock_;
  Store store_;
  std::unique_ptr<State> state_;
  std::unique_ptr<Scheduler> scheduler_;
  Outbox outbox_;
  std::set<JobId> unsaved_jobs_;
  /// Runs for which no launch could be made.
  std::vector<std::pair<std::string, Report>> stillborn_;
  std::string stoppage_;
  std::string identity_;
  using Instant = std::chrono::steady_clock::time_point;
  Instant started_ = std::chrono::steady_clock::now();
  ByName<Instant> departures_;
  bool site_unsaved_ = false;
  bool needs_scheduling_ = true;
  std::optional<Time> lapse_at_;
  std::optional<Time> calendar_edge_;
  Time history_pruned_{};
  Time use_saved_{};
};

}  // namespace oneq
