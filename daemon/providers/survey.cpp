#include "daemon/providers/survey.hpp"

#include "daemon/providers/sketch.hpp"

namespace oneq {
namespace {

constexpr std::size_t most_jobs_passed = 50'000;
constexpr std::size_t most_jobs_taken = 5'000;
constexpr std::size_t most_starts = 10'000;

struct JobWindow {
  std::map<JobId, const LiveJob*> ready;
  /// Absent at the end of the queue.
  std::optional<JobId> next;
};

/// Of equal jobs in a row, no more than `room` could start.
JobWindow window_from(const State& state, JobId first, std::uint64_t room) {
  JobWindow window;
  const Demand* last = nullptr;
  std::uint64_t equals = 0;
  std::size_t passed = 0;
  for (auto entry = state.jobs.lower_bound(first); entry != state.jobs.end(); ++entry) {
    if (passed++ == most_jobs_passed || window.ready.size() == most_jobs_taken) {
      window.next = entry->first;
      break;
    }
    const LiveJob& live = entry->second;
    if (live.ready.empty()) continue;
    equals = last == live.job.demand.get() ? equals + 1 : 0;
    last = live.job.demand.get();
    if (equals < room) window.ready.emplace(entry->first, &live);
  }
  return window;
}

/// Running jobs come too, since they count against limits and licences.
Snapshot part_with(const State& state, const JobWindow& window) {
  Snapshot part;
  for (const auto& [id, machine] : state.machines) {
    if (machine.up() || !machine.runs.empty()) part.nodes.push_back(machine.node);
  }
  std::map<JobId, const LiveJob*> jobs = window.ready;
  for (const auto& [key, run] : state.runs) {
    part.runs.push_back(run);
    jobs.emplace(key.job, &state.jobs.at(key.job));
  }
  part.for_each_job = [jobs = std::move(jobs), &window](const std::function<void(Job)>& take) {
    for (const auto& [id, live] : jobs) {
      Job job = live->job;
      job.waiting = window.ready.contains(id) ? live->ready : IndexSet{};
      job.dependencies.clear();
      take(std::move(job));
    }
  };
  return part;
}

/// The nodes on which anything starts.
std::set<std::string> play(Sketch& sketch, Time now) {
  std::set<std::string> used;
  std::size_t starts = 0;
  for (bool has_started = true; std::exchange(has_started, false) && starts < most_starts;) {
    Scheduler::Pass pass(sketch.scheduler, now);
    for (; starts < most_starts; ++starts) {
      std::optional<event::Start> start = pass.next();
      if (!start) break;
      for (const Share& share : start->allocation.shares) used.insert(share.host);
      Effects unheeded;
      apply(sketch.state, std::move(*start), now, unheeded);
      has_started = true;
    }
  }
  return used;
}

ByName<Wish> wishes_of(const State& state, const JobWindow& window, const std::vector<Provider>& providers, Time now) {
  Sketch sketch(state, part_with(state, window), now);
  ByName<Names> coming;
  ByName<Names> further;
  for (const Provider& each : providers) coming[each.name] = sketch.imagine(each, each.count(Lease::Phase::coming));
  for (const Provider& each : providers)
    further[each.name] = sketch.imagine(each, each.takes_orders() ? each.headroom() : 0);
  const std::set<std::string> used = play(sketch, now);

  ByName<Wish> wishes;
  for (const Provider& provider : providers) {
    Wish wish;
    auto stand_in = coming[provider.name].begin();
    for (const Lease& lease : provider.leases) {
      if (used.contains(lease.phase == Lease::Phase::coming ? *stand_in++ : lease.node))
        wish.machines.insert(lease.node);
    }
    wish.more = std::ranges::count_if(further[provider.name], [&](const auto& name) { return used.contains(name); });
    if (wish.more > 0 || !wish.machines.empty()) wishes[provider.name] = std::move(wish);
  }
  return wishes;
}

/// The slots that a survey could give out: none if every provider is at its ceiling and all its nodes are at work.
std::uint64_t slots_in_question(const State& state, const std::vector<Provider>& providers) {
  std::uint64_t slots = 0;
  for (const Provider& provider : providers) {
    std::uint64_t nodes = provider.takes_orders() ? provider.headroom() : 0;
    for (const Lease& lease : provider.leases) {
      const Machine* machine = state.find_machine(lease.node);
      nodes += lease.phase != Lease::Phase::leaving && (machine == nullptr || machine->runs.empty()) ? 1 : 0;
    }
    slots += nodes * provider.shape.cores;
  }
  return slots;
}

}  // namespace

Survey Surveyor::survey(const State& state, const std::vector<Provider>& providers, Time now) {
  const std::uint64_t room = slots_in_question(state, providers);
  if (room == 0) return {};
  const JobWindow window = window_from(state, window_, room);
  Survey survey{.saw_waiting_jobs = !window.ready.empty()};
  if (survey.saw_waiting_jobs) survey.wishes = wishes_of(state, window, providers, now);
  if (!survey.wishes.empty()) {
    has_seen_the_rest_ = window_ == JobId{};
    return survey;
  }
  survey.is_complete = !window.next && has_seen_the_rest_;
  has_seen_the_rest_ = has_seen_the_rest_ || !window.next;
  window_ = window.next.value_or(JobId{});
  return survey;
}

}  // namespace oneq
