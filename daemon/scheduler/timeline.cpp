#include "daemon/scheduler/timeline.hpp"

#include "model/names.hpp"

namespace oneq {
namespace {

Tab tab_of(const Layout& layout, const Reservation& reservation) {
  using Kind = Meter::Kind;
  Tab tab(layout, reservation.demand, reservation.allocation);
  // Limits are for the jobs inside it to keep.
  std::erase_if(tab.amounts, [](const auto& entry) { return entry.first.kind == Kind::rule; });
  // Nobody preempts it, neither by right nor from a queue above its own.
  for (const auto& [meter, amount] : std::map(tab.amounts)) {
    if (meter.kind == Kind::node_sharing && layout.has_preemption)
      tab.amounts[{Kind::node_firm_sharing, meter.index}] = amount;
    if (meter.kind != Kind::node_slots) continue;
    if (layout.has_preemption) tab.amounts[{Kind::node_firm_slots, meter.index, meter.part}] = amount;
    for (std::uint32_t layer = 0; layer < meter.part; ++layer)
      tab.amounts.try_emplace({Kind::node_slots, meter.index, layer}, amount);
  }
  return tab;
}

}  // namespace

Timeline::Timeline(const State& state)
    : state_(state), ledger_(state.ledger()), claims_on_slots_(state.layout().hosts.size()) {
  for (const Reservation& reservation : state.reservations()) {
    enter(bookings_.emplace_back(Booking{.start = reservation.start,
                                         .end = reservation.end,
                                         .reservation = &reservation,
                                         .tab = tab_of(state.layout(), reservation)}));
  }
}

Booking& Timeline::book(Time start, Time end, JobId job, std::string within, Tab tab) {
  enter(bookings_.emplace_back(
      Booking{.start = start, .end = end, .job = job, .within = std::move(within), .tab = std::move(tab)}));
  return bookings_.back();
}

void Timeline::enter(const Booking& booking) {
  for (const auto& [meter, amount] : booking.tab.amounts) {
    const Gauge* inside =
        booking.reservation != nullptr ? &state_.gauge_inside(booking.reservation->name, meter) : nullptr;
    (meter.is_top_slots() ? claims_on_slots_[meter.index] : claims_[meter]).push_back({&booking, amount, inside});
  }
}

void Timeline::cancel(const Booking& booking) {
  for (const auto& [meter, amount] : booking.tab.amounts) {
    std::erase_if(meter.is_top_slots() ? claims_on_slots_[meter.index] : claims_[meter],
                  [&](const Claim& claim) { return claim.booking == &booking; });
  }
  bookings_.remove_if([&](const Booking& each) { return &each == &booking; });
}

const Timeline::Claims& Timeline::claims_on(const Meter& meter) const {
  static const Claims none;
  if (meter.is_top_slots()) return claims_on_slots_[meter.index];
  const Claims* claims = claims_.empty() ? nullptr : find_in(claims_, meter);
  return claims != nullptr ? *claims : none;
}

bool Timeline::counts(const Claim& claim, const Window& window) {
  const Booking& booking = *claim.booking;
  if (!booking.in_force || booking.start >= window.until || booking.end <= window.from) return false;
  const auto is_welcome_in = [&](const std::string& name) {
    return window.welcome_in != nullptr && contains(*window.welcome_in, name);
  };
  if (booking.reservation != nullptr) return !is_welcome_in(booking.reservation->name);
  return booking.within.empty() || is_welcome_in(booking.within);
}

Amount Timeline::peak(const Gauge& gauge, const Claims& claims, const Window& window) {
  const auto use_at = [&](Time time) {
    const auto held = [&](const Gauge& by_runs) {
      return time == window.from && window.is_now ? by_runs.used : by_runs.held_at(time);
    };
    Amount use = held(gauge);
    for (const Claim& claim : claims) {
      if (!counts(claim, window) || claim.booking->start > time || claim.booking->end <= time) continue;
      use += claim.inside != nullptr ? std::max(0.0, claim.amount - held(*claim.inside)) : claim.amount;
    }
    return use;
  };
  // Use rises only where a booking starts.
  Amount most = use_at(window.from);
  for (const Claim& claim : claims) {
    if (claim.booking->start > window.from && counts(claim, window))
      most = std::max(most, use_at(claim.booking->start));
  }
  return most;
}

Amount Timeline::peak(const Meter& meter, const Window& window) const {
  return peak(ledger_.gauge(meter), claims_on(meter), window);
}

const Booking* Timeline::holder(const Meter& meter, const Window& window) const {
  const Claims& claims = claims_on(meter);
  const auto claim = std::ranges::find_if(claims, [&](const Claim& each) { return counts(each, window); });
  return claim != claims.end() ? claim->booking : nullptr;
}

std::optional<Amount> Timeline::left_in(std::string_view reservation, const Meter& meter, const Window* window) const {
  const Claim* own = nullptr;
  Claims of_its_jobs;
  for (const Claim& claim : claims_on(meter)) {
    if (claim.inside != nullptr && claim.booking->reservation->name == reservation) own = &claim;
    if (claim.booking->within == reservation) of_its_jobs.push_back(claim);
  }
  if (own == nullptr) return std::nullopt;
  return own->amount - (window != nullptr ? peak(*own->inside, of_its_jobs, *window) : 0);
}

}  // namespace oneq
