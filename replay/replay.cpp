#include "replay/replay.hpp"

#include <queue>

#include "daemon/scheduler/scheduler.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

class Replay {
 public:
  Replay(const Workload& workload, Skipped& skipped)
      : workload_(workload), skipped_(skipped), possible_(workload.demands.size()) {
    Snapshot snapshot{workload.site, workload.nodes};
    snapshot.site.scheduling = true;
    snapshot.site.reservations.clear();
    for (Queue& queue : snapshot.site.queues) {
      queue.started = true;
      queue.disabled_hosts = queue.suspended_hosts = {};
      queue.failed_hosts.clear();
    }
    for (Node& node : snapshot.nodes) node.offline = node.leaving = false;
    restore(state_, std::move(snapshot), now_);
    for (const Node& node : workload.nodes)
      apply(event::AgentJoined{{lower(node.name), {node.name}, node.hardware.value_or(Hardware{.memory = 1e18})}});
  }

  std::vector<Replayed> run(const std::function<void(double)>& on_progress) {
    std::vector<Workload::Arrival> arrivals = workload_.arrivals;
    std::ranges::stable_sort(arrivals, {}, &Workload::Arrival::submitted);
    const bool has_daily_changes = !state_.site.policy.standing_reservations.empty();
    Time wake_at = never;
    // A standing reservation can keep a job waiting for ever.
    for (auto next = arrivals.begin();
         next != arrivals.end() || !ends_.empty() || wake_at < last_event_ + std::chrono::days{15};) {
      const Time arrival = next != arrivals.end() ? Time{next->submitted} : never;
      now_ = std::min({arrival, ends_.empty() ? never : ends_.top().first, wake_at});
      const auto today = std::chrono::floor<std::chrono::days>(now_);
      if (now_ == wake_at || (has_daily_changes && today != state_.midnight))
        apply(event::Tick{.midnight = today, .weekday = std::chrono::weekday(today).iso_encoding() - 1});
      while (!ends_.empty() && ends_.top().first == now_) end_next();
      for (; next != arrivals.end() && Time{next->submitted} == now_; ++next) {
        submit(*next);
        if (jobs_.size() % 1024 == 0)
          on_progress(static_cast<double>(next - arrivals.begin()) / static_cast<double>(arrivals.size()));
      }
      wake_at = schedule();
    }
    if (!state_.jobs.empty()) skipped_["that never started"] = state_.jobs.size();
    std::erase_if(jobs_, [](const Replayed& job) { return job.slots == 0; });
    return std::move(jobs_);
  }

 private:
  void apply(Event event) {
    Effects effects;
    oneq::apply(state_, std::move(event), now_, effects);
    for (const Order& order : effects.orders) {
      if (order.kind == Order::Kind::stop) ends_.emplace(now_, order.key);
      if (order.kind == Order::Kind::suspend) left_[order.key] = job(order.key).end - seconds();
      if (order.kind == Order::Kind::resume)
        ends_.emplace(job(order.key).end = seconds() + left_.extract(order.key).mapped(), order.key);
    }
  }

  [[nodiscard]] Seconds seconds() const { return std::chrono::floor<Seconds>(now_.time_since_epoch()); }
  Replayed& job(const RunKey& key) { return jobs_[number(key.job) - 1]; }

  void submit(const Workload::Arrival& arrival) {
    const Demand& demand = workload_.demands[arrival.demand];
    std::optional<bool>& possible = possible_[arrival.demand];
    if (!possible) possible = scheduler_.could_ever_start(demand);
    if (!*possible) {
      ++skipped_["wider than the machine"];
      return;
    }
    jobs_.push_back({.number = arrival.number, .submitted = arrival.submitted, .run_time = arrival.run_time});
    apply(event::Submit{{.description = {.rerunnable = true}, .demand = demand}});
    last_event_ = now_;
  }

  void end_next() {
    const RunKey key = ends_.top().second;
    ends_.pop();
    const Run* run = find_in(state_.runs, key);
    if (run == nullptr || (!run->sequel && (run->suspended() || job(key).end != seconds()))) return;
    if (run->sequel) job(key).slots = 0;
    apply(event::Ended{.key = key, .at = now_, .agent = run->agent()});
    for (const std::string& agent : state_.runs.contains(key) ? run->allocation.hosts() : Names{})
      apply(event::Ended{.key = key, .at = now_, .agent = lower(agent)});
    last_event_ = now_;
  }

  Time schedule() {
    Scheduler::Pass pass(scheduler_, now_);
    while (std::optional<event::Start> start = pass.next()) {
      const JobId id = start->job;
      Replayed& started = job({id});
      started.slots = start->allocation.slots();
      started.start = seconds();
      started.end = seconds() + started.run_time;
      apply(std::move(*start));
      ends_.emplace(started.end, state_.find_run(id, 0)->key);
    }
    return pass.wake_at().value_or(never);
  }

  const Workload& workload_;
  Skipped& skipped_;
  Time now_{};
  Time last_event_{};
  State state_;
  Scheduler scheduler_{state_};
  std::vector<std::optional<bool>> possible_;
  /// By job id, from 1.
  std::vector<Replayed> jobs_;
  std::priority_queue<std::pair<Time, RunKey>, std::vector<std::pair<Time, RunKey>>, std::greater<>> ends_;
  /// Of the runs that are suspended.
  std::map<RunKey, Seconds> left_;
};

}  // namespace

std::vector<Replayed> replay(const Workload& workload, Skipped& skipped,
                             const std::function<void(double)>& on_progress) {
  return Replay(workload, skipped).run(on_progress);
}

}  // namespace oneq
