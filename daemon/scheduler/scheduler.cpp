#include "daemon/scheduler/scheduler.hpp"

#include "model/names.hpp"

namespace oneq {
namespace {

std::int64_t free_slots(const Layout& layout, const Alternative& set) {
  std::int64_t free = 0;
  for (const std::uint32_t place : set.places.front()) {
    const Machine& machine = *layout.host(layout.instances[place]).machine;
    if (!machine.up() || machine.node.offline) continue;
    free += std::int64_t{machine.node.declared.slots} - static_cast<std::int64_t>(machine.busy_slots.size());
  }
  return free;
}

}  // namespace

Scheduler::Known& Scheduler::known(const Demand& demand) {
  // Classes come and go, so some are kept beyond those that are waiting.
  constexpr std::size_t spare_classes = 256;
  if (revision_ != state_.revision + state_.readings || known_.size() > 2 * state_.ready.size() + spare_classes)
    known_.clear();
  revision_ = state_.revision + state_.readings;
  const auto [entry, is_new] = known_.try_emplace(demand);
  Known& known = entry->second;
  if (is_new) {
    known.alternatives = find_alternatives(state_.layout(), demand);
    known.some_set_could_fit = std::ranges::any_of(known.alternatives.sets, [&](const Alternative& set) {
      return place(state_, demand, set, Conditions::ideal).has_value();
    });
  }
  return known;
}

std::optional<Time> Scheduler::lapse(const Known& known, Time since) {
  if (known.alternatives.unconfined.empty()) return std::nullopt;
  const Seconds delay = known.alternatives.choice.lapses_after.value_or(Seconds{0});
  return known.some_set_could_fit && delay > Seconds{0} ? since + delay : Time{};
}

std::vector<const Alternative*> Scheduler::in_order(const Known& known, bool lapsed) const {
  using Rank = SetChoice::Rank;
  const Rank rank = known.alternatives.choice.rank;
  std::multimap<std::int64_t, const Alternative*> ranked;
  for (const Alternative& set : known.alternatives.sets) {
    const std::int64_t size = rank == Rank::smallest || rank == Rank::largest ? free_slots(state_.layout(), set) : 0;
    ranked.emplace(rank == Rank::largest ? -size : size, &set);
  }
  std::vector<const Alternative*> order;
  order.reserve(ranked.size() + 1);
  for (const auto& [size, set] : ranked) order.push_back(set);
  if (lapsed) {
    for (const Alternative& whole : known.alternatives.unconfined) order.push_back(&whole);
  }
  return order;
}

std::optional<Allocation> Scheduler::allocate(const Demand& demand, Time since, Time now, Conditions conditions) {
  const Known& options = known(demand);
  const std::optional<Time> lapses = lapse(options, since);
  for (const Alternative* alternative : in_order(options, lapses && *lapses <= now)) {
    if (std::optional<Allocation> allocation = place(state_, demand, *alternative, conditions)) {
      choose_slots(state_, demand.request, *allocation);
      return allocation;
    }
  }
  return std::nullopt;
}

bool Scheduler::could_ever_start(const Demand& demand) {
  Known& options = known(demand);
  if (!options.possible) {
    options.possible = options.some_set_could_fit ||
                       std::ranges::any_of(options.alternatives.unconfined, [&](const Alternative& whole) {
                         return place(state_, demand, whole, Conditions::ideal).has_value();
                       });
  }
  return *options.possible;
}

Diagnosis Scheduler::diagnose(const Demand& demand, Time since, Time now) {
  Diagnosis diagnosis{.possible = could_ever_start(demand)};
  const Known& options = known(demand);
  const std::optional<Time> lapses = lapse(options, since);
  if (lapses && *lapses <= now) {
    for (const Alternative& whole : options.alternatives.unconfined) diagnosis.tried.push_back(&whole);
  } else {
    diagnosis.tried = in_order(options, false);
    diagnosis.lapses = lapses;
    for (const Alternative& set : options.alternatives.sets) add_once(diagnosis.sets, set.name);
    std::ranges::sort(diagnosis.sets);
  }
  const Conditions conditions = diagnosis.possible ? Conditions::present : Conditions::ideal;
  for (const Alternative* alternative : diagnosis.tried) {
    diagnosis.fits_now = place(state_, demand, *alternative, conditions, &diagnosis.obstacles) || diagnosis.fits_now;
  }
  return diagnosis;
}

Scheduler::Pass::Pass(Scheduler& scheduler, Time now) : scheduler_(scheduler), now_(now) {
  if (!scheduler.state_.site.scheduling) return;
  for (const auto& [demand, jobs] : scheduler.state_.ready) enqueue(demand, *jobs.begin());
}

void Scheduler::Pass::enqueue(const Demand& demand, const std::pair<std::uint64_t, JobId>& first) {
  const Queue* queue = find_named(scheduler_.state_.site.queues, demand.queue);
  heads_.emplace(queue != nullptr ? -queue->priority.value_or(0) : 0, -demand.priority, first.first, first.second);
}

std::optional<event::Start> Scheduler::Pass::next() {
  const State& state = scheduler_.state_;
  if (const auto started = std::exchange(last_started_, std::nullopt)) {
    const auto peers = state.ready.find(state.jobs.at(*started).job.demand);
    if (peers != state.ready.end()) enqueue(peers->first, *peers->second.begin());
  }
  while (!heads_.empty()) {
    const LiveJob* live = find_in(state.jobs, std::get<JobId>(heads_.top()));
    heads_.pop();
    if (live == nullptr || live->ready.empty()) continue;
    const Demand& demand = live->job.demand;
    if (auto allocation = scheduler_.allocate(demand, live->ready_since, now_, Conditions::present)) {
      last_started_ = live->job.id;
      return event::Start{live->job.id, live->ready.front(), std::move(*allocation)};
    }
    // The rest of its class would fare no better.
    const std::optional<Time> lapses = lapse(scheduler_.known(demand), live->ready_since);
    if (lapses && *lapses > now_) wake_at_ = std::min(*lapses, wake_at_.value_or(*lapses));
  }
  return std::nullopt;
}

}  // namespace oneq
