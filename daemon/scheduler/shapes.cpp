#include "daemon/scheduler/shapes.hpp"

#include "model/names.hpp"

namespace oneq {

Names reservations_open_to(const State& state, const Demand& demand) {
  Names names;
  for (const Reservation& reservation : state.reservations()) {
    const bool is_welcome = demand.reservation.empty()
                                ? !reservation.only_by_name && is_guest(state.site, reservation.guests, demand)
                                : reservation.name == demand.reservation;
    if (is_welcome) add_once(names, reservation.name);
  }
  return names;
}

bool Shapes::refresh() {
  // Every scheduler has generations of its own, since they leave their memos in one backlog.
  static std::uint64_t last_generation = 0;
  const bool has_new_readings = std::exchange(readings_, state_.readings) != state_.readings;
  if (finder_ && revision_ == state_.revision && !(has_new_readings && finder_->readings_have_told())) return false;
  revision_ = state_.revision;
  generation_ = ++last_generation;
  by_key_.clear();
  all_.clear();
  finder_.emplace(state_);
  return true;
}

std::shared_ptr<Shape> Shapes::of(const Demand& demand) {
  const Site& site = state_.site;
  const Ranking& ranking = ranking_of(site);
  Key key{.demand = {.queue = demand.queue,
                     .request = demand.request,
                     .reservation = demand.reservation,
                     .asks_for_protection = demand.asks_for_protection},
          .rights = finder_->rights_of(demand),
          .welcome_in = reservations_open_to(state_, demand),
          .preempts = preempts(ranking, demand),
          .preemptible = is_preemptible(ranking, demand)};
  const auto [entry, is_new] = by_key_.try_emplace(std::move(key));
  if (!is_new) return entry->second;
  const Key& stored = entry->first;
  const Reservation* own = demand.request.limits.walltime ? nullptr : find_named(site.reservations, demand.reservation);
  entry->second = std::make_shared<Shape>(Shape{.habitat = finder_->habitat_of(demand, stored.rights),
                                                .chunks = demand.request.chunks,
                                                .least_slots = demand.request.least_slots(),
                                                .length = state_.layout().planned_length(demand.request),
                                                .ends_by = own != nullptr ? own->end : never,
                                                .welcome_in = stored.welcome_in,
                                                .preempts = stored.preempts,
                                                .asks_for_protection = demand.asks_for_protection,
                                                .is_in_a_reservation = !demand.reservation.empty()});
  return all_.emplace_back(entry->second);
}

void Shapes::sweep() {
  constexpr std::size_t spare = 64;
  if (all_.size() < sweep_at_) return;
  std::erase_if(by_key_, [](const auto& entry) { return entry.second.use_count() == 2; });
  std::erase_if(all_, [](const std::shared_ptr<Shape>& shape) { return shape.use_count() == 1; });
  finder_->sweep();
  sweep_at_ = 2 * all_.size() + spare;
}

}  // namespace oneq
