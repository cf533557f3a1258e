#include "daemon/scheduler/timeline.hpp"

#include "model/names.hpp"

namespace oneq {

Timeline::Timeline(const State& state)
    : state_(state), ledger_(state.ledger()), claims_on_slots_(state.layout().hosts.size()) {
  for (const Reservation& reservation : state.reservations()) {
    Tab tab(state.layout(), reservation.demand, reservation.allocation);
    // Limits are for the jobs inside it to keep.
    std::erase_if(tab.amounts, [](const auto& entry) { return entry.first.kind == Meter::Kind::rule; });
    enter(bookings_.emplace_back(Booking{
        .start = reservation.start, .end = reservation.end, .reservation = &reservation, .tab = std::move(tab)}));
  }
}

Booking& Timeline::book(Time start, Time end, JobId job, Tab tab) {
  enter(bookings_.emplace_back(Booking{.start = start, .end = end, .job = job, .tab = std::move(tab)}));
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
  return booking.in_force && booking.start < window.until && booking.end > window.from &&
         (booking.reservation == nullptr || window.welcome_in == nullptr ||
          !contains(*window.welcome_in, booking.reservation->name));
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

std::optional<Amount> Timeline::left_in(std::string_view reservation, const Meter& meter, const Window& window) const {
  for (const Claim& claim : claims_on(meter)) {
    if (claim.inside == nullptr || claim.booking->reservation->name != reservation) continue;
    return claim.amount - (window.is_now ? claim.inside->used : claim.inside->held_at(window.from));
  }
  return std::nullopt;
}

}  // namespace oneq
