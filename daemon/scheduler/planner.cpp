#include "daemon/scheduler/planner.hpp"

#include <cmath>

#include "model/names.hpp"

namespace oneq {
namespace {

std::int64_t free_slots(const State& state, const Alternative& set) {
  const Layout& layout = state.layout();
  Amount free = 0;
  for (const std::uint32_t place : set.places.front()) {
    const Instance& instance = layout.instances[place];
    if (state.is_in_service(place)) free += instance.host_slots - state.ledger().slots_of(instance.host).used;
  }
  return static_cast<std::int64_t>(free);
}

Demand least_of(Demand demand) {
  for (Chunk& chunk : demand.request.chunks) chunk.most = chunk.least;
  return demand;
}

/// The most pieces of a chunk that one host is given, and the fewest that are of any use there.
std::pair<std::uint32_t, std::uint32_t> pieces_on_a_host(const Chunk& chunk, const Alternative& alternative) {
  if (alternative.spread == Spread::scatter) return {alternative.pieces_per_host, alternative.pieces_per_host};
  return {chunk.least, alternative.spread == Spread::pack ? chunk.least : 1};
}

}  // namespace

std::optional<Time> Planner::lapse(const Demand& demand, Shape& shape, Time since) const {
  const Alternatives& alternatives = shape.habitat->alternatives;
  if (alternatives.unconfined.empty()) return std::nullopt;
  const Seconds delay = alternatives.choice.lapses_after.value_or(Seconds{0});
  if (delay == Seconds{0}) return Time{};
  could_ever_start(demand, shape);
  if (!*shape.some_set_could_fit) return Time{};
  return delay < SetChoice::only_if_none_fits ? std::optional(since + delay) : std::nullopt;
}

bool Planner::could_ever_start(const Demand& demand, Shape& shape) const {
  if (shape.possible) return *shape.possible;
  const auto fits = [&](const Alternative& alternative) {
    Trial trial{.state = state_, .demand = demand, .conditions = Conditions::ideal, .timeline = &timeline_};
    return may_fit(shape, alternative, nullptr) && place(trial, alternative);
  };
  shape.some_set_could_fit = std::ranges::any_of(shape.habitat->alternatives.sets, fits);
  shape.possible = *shape.some_set_could_fit || std::ranges::any_of(shape.habitat->alternatives.unconfined, fits);
  return *shape.possible;
}

std::vector<const Alternative*> Planner::in_order(const Alternatives& alternatives, bool lapsed) const {
  using Rank = SetChoice::Rank;
  const Rank rank = alternatives.choice.rank;
  std::vector<const Alternative*> order;
  order.reserve(alternatives.sets.size() + alternatives.unconfined.size());
  for (const Alternative& set : alternatives.sets) order.push_back(&set);
  if (rank == Rank::smallest || rank == Rank::largest) {
    std::vector<std::int64_t> sizes;
    sizes.reserve(order.size());
    for (const Alternative* set : order) sizes.push_back(free_slots(state_, *set) * (rank == Rank::largest ? -1 : 1));
    std::ranges::stable_sort(order, {}, [&](const Alternative* set) { return sizes[set - alternatives.sets.data()]; });
  }
  if (lapsed) {
    for (const Alternative& whole : alternatives.unconfined) order.push_back(&whole);
  }
  return order;
}

bool Planner::may_fit(const Shape& shape, const Alternative& alternative, const Window* window) const {
  const Layout& layout = state_.layout();
  const Ledger& ledger = state_.ledger();
  for (std::size_t index = 0; index < shape.chunks.size(); ++index) {
    const Chunk& chunk = shape.chunks[index];
    const auto [most, fewest] = pieces_on_a_host(chunk, alternative);
    Amount found = 0;
    for (const std::uint32_t place : alternative.places[index]) {
      const Instance& instance = layout.instances[place];
      const Amount slots =
          instance.host_slots -
          (instance.layer == 0 && window != nullptr ? timeline_.peak_slots(instance.host, *window) : 0);
      if (slots < static_cast<Amount>(chunk.slots) * fewest) continue;
      Amount pieces = std::min<Amount>(most, std::floor(slots / chunk.slots));
      if (chunk.memory > 0) {
        const Amount used = window != nullptr && window->is_now ? ledger.memory_of(instance.host).used : 0;
        pieces = std::min(pieces, std::floor((instance.host_memory - used + rounding_slack) / chunk.memory));
      }
      found += pieces >= fewest ? pieces : 0;
      if (found >= chunk.least) break;
    }
    if (found < chunk.least) return false;
  }
  return true;
}

std::optional<Allocation> Planner::fit(Trial& trial, const Shape& shape,
                                       const std::vector<const Alternative*>& order) const {
  for (const Alternative* alternative : order) {
    if (trial.timeline != nullptr && !trial.preempts && !may_fit(shape, *alternative, &trial.window)) continue;
    if (std::optional<Allocation> allocation = place(trial, *alternative)) return allocation;
    if (trial.blocker != nullptr) break;
  }
  return std::nullopt;
}

Time Planner::earliest_by_count(const Shape& shape, const Alternative& alternative, Time no_later_than) const {
  const Layout& layout = state_.layout();
  const Ledger& ledger = state_.ledger();
  Time earliest{};
  static std::vector<std::pair<Time, Amount>> gains;
  for (std::size_t index = 0; index < shape.chunks.size(); ++index) {
    const Chunk& chunk = shape.chunks[index];
    const auto [most, fewest] = pieces_on_a_host(chunk, alternative);
    gains.clear();
    Amount found = 0;
    for (const std::uint32_t place : alternative.places[index]) {
      if (!state_.is_in_service(place)) continue;
      const Instance& instance = layout.instances[place];
      const Gauge& gauge = ledger.slots_of(instance.host);
      const auto pieces_in = [&, most = most, fewest = fewest](Amount slots) {
        return slots < static_cast<Amount>(chunk.slots) * fewest
                   ? 0
                   : std::min<Amount>(most, std::floor(slots / chunk.slots));
      };
      Amount slots = instance.host_slots - (instance.layer == 0 ? gauge.used : 0);
      Amount pieces = pieces_in(slots);
      found += pieces;
      for (auto release = gauge.releases.begin();
           release != gauge.releases.end() && release->first < no_later_than && pieces < most; ++release) {
        const Amount more = pieces_in(slots += release->second) - pieces;
        if (more > 0) gains.emplace_back(release->first, more);
        pieces += more;
      }
    }
    const auto needed = gains.begin() + static_cast<std::ptrdiff_t>(std::clamp<Amount>(
                                            chunk.least - found, 0, static_cast<Amount>(gains.size())));
    std::partial_sort(gains.begin(), needed, gains.end());
    for (auto gain = gains.begin(); gain != needed && found < chunk.least; ++gain) {
      found += gain->second;
      earliest = std::max(earliest, gain->first);
    }
    if (found < chunk.least) return never;
  }
  return earliest;
}

std::optional<Plan> Planner::fit_at(const Demand& demand, const Shape& shape,
                                    const std::vector<const Alternative*>& order, Time start) const {
  Trial trial{.state = state_,
              .demand = demand,
              .timeline = &timeline_,
              .window = shape.window_from(start, false),
              .preempts = shape.preempts};
  std::optional<Allocation> allocation = fit(trial, shape, order);
  return allocation ? std::optional(Plan{start, std::move(*allocation)}) : std::nullopt;
}

/// The times at which something is given back.
std::vector<Time> Planner::edges_after(Time time) const {
  std::vector<Time> edges;
  for (std::uint32_t host = 0; host < state_.layout().hosts.size(); ++host) {
    if (!state_.layout().hosts[host].layered) {
      for (const auto& [due, slots] : state_.ledger().slots_of(host).releases) edges.push_back(due);
      continue;
    }
    for (const RunKey& key : state_.layout().hosts[host].machine->runs) edges.push_back(state_.due(key));
  }
  for (const Booking& booking : timeline_.bookings()) edges.insert(edges.end(), {booking.start, booking.end});
  std::erase_if(edges, [&](Time edge) { return edge <= time || edge >= some_day; });
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

std::optional<Plan> Planner::earliest(const Demand& asked, Shape& shape, Time since) const {
  const Demand demand = least_of(asked);
  const std::optional<Time> lapses = lapse(demand, shape, since);
  std::optional<Plan> plan = earliest_among(demand, shape, lapses && *lapses <= now_);
  if (!lapses || *lapses <= now_ || (plan && plan->start <= *lapses)) return plan;
  return Planner(state_, timeline_, *lapses - Milliseconds{1}).earliest_among(demand, shape, true);
}

std::optional<Plan> Planner::earliest_among(const Demand& demand, const Shape& shape, bool lapsed) const {
  const std::vector<const Alternative*> order = in_order(shape.habitat->alternatives, lapsed);
  // Counting slots gives a time before which it cannot start, and nearly always that is the answer.
  Time bound = some_day;
  const Alternative* soonest = nullptr;
  for (const Alternative* alternative : order) {
    const Time own = shape.preempts ? now_ : earliest_by_count(shape, *alternative, bound);
    if (own < bound) soonest = alternative;
    bound = std::min(bound, own);
  }
  if (soonest == nullptr) return std::nullopt;
  bound = std::max(bound, now_ + Milliseconds{1});
  if (std::optional<Plan> plan = fit_at(demand, shape, {soonest}, bound)) return plan;

  std::vector<Time> edges = edges_after(bound);
  edges.insert(edges.begin(), bound);
  // Between bookings more comes free as time passes, so there the first fit is found by halving.
  std::set<Time> breaks{some_day};
  for (const Booking& booking : timeline_.bookings()) {
    if (!booking.in_force || booking.end >= some_day) continue;
    breaks.insert({booking.end, booking.start - shape.length.value_or(Milliseconds{0}) + Milliseconds{1}});
  }
  auto first = edges.begin();
  for (const Time limit : breaks) {
    const auto last = std::lower_bound(first, edges.end(), limit);
    std::optional<Plan> best = first != last ? fit_at(demand, shape, order, *std::prev(last)) : std::nullopt;
    for (auto high = std::prev(last, best ? 1 : 0); best && first != high;) {
      const auto middle = first + (high - first) / 2;
      std::optional<Plan> plan = fit_at(demand, shape, order, *middle);
      if (plan) {
        high = middle;
      } else {
        first = std::next(middle);
      }
      if (plan) best = std::move(plan);
    }
    if (best) return best;
    first = last;
  }
  return std::nullopt;
}

std::optional<Plan> Planner::eventual(const Demand& asked, Shape& shape, Time since) const {
  const Demand demand = least_of(asked);
  const Layout& layout = state_.layout();
  // The longer a job without a walltime has run, the longer it is likely to go on.
  std::vector<Time> oldest(layout.hosts.size(), never);
  for (const auto& [key, run] : state_.runs) {
    if (state_.due(key) != some_day) continue;
    for (const Share& share : run.allocation.shares) {
      Time& time = oldest[layout.index_of(share.node)];
      time = std::min(time, run.started);
    }
  }
  std::optional<Plan> best;
  Time best_oldest{};
  const std::optional<Time> lapses = lapse(demand, shape, since);
  for (const Alternative* alternative : in_order(shape.habitat->alternatives, lapses && *lapses <= now_)) {
    Alternative sorted = *alternative;
    for (Places& places : sorted.places)
      std::ranges::stable_sort(places, std::greater(),
                               [&](std::uint32_t place) { return oldest[layout.instances[place].host]; });
    std::optional<Plan> plan = fit_at(demand, shape, {&sorted}, some_day);
    if (!plan) continue;
    Time own = never;
    for (const Share& share : plan->allocation.shares) own = std::min(own, oldest[layout.index_of(share.node)]);
    if (best && own <= best_oldest) continue;
    best_oldest = own;
    best = std::move(plan);
  }
  return best;
}

}  // namespace oneq
