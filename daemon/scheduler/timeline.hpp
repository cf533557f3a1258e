#pragma once

#include <list>

#include "daemon/core/state.hpp"

namespace oneq {

/// Something that will hold resources for a time: a reservation, or a waiting job whose start is protected.
struct Booking {
  Time start{};
  Time end{};
  const Reservation* reservation = nullptr;
  JobId job{};
  /// The reservation that the job is confined to. Those outside it do not see the job.
  std::string within;
  /// One that is not in force is passed over.
  bool in_force = true;
  Tab tab;
};

/// When a job would run.
struct Window {
  Time from{};
  Time until{};
  /// What runs now then counts in full, even if it should have ended.
  bool is_now = true;
  /// The names of the reservations that it may use.
  const Names* welcome_in = nullptr;
};

/// The use of every meter from now on: runs give back what they hold when they are due, and bookings come and go.
/// It lasts as long as the state's layout does.
class Timeline {
 public:
  explicit Timeline(const State& state);

  Booking& book(Time start, Time end, JobId job, std::string within, Tab tab);
  void cancel(const Booking& booking);

  /// The most that is in use at any time in a window.
  [[nodiscard]] Amount peak(const Meter& meter, const Window& window) const;
  /// The same for the slots of a host's top layer, and faster.
  [[nodiscard]] Amount peak_slots(std::uint32_t host, const Window& window) const {
    const Gauge& gauge = ledger_.slots_of(host);
    return claims_on_slots_[host].empty() && window.is_now ? gauge.used : peak(gauge, claims_on_slots_[host], window);
  }
  /// A booking that holds some of a meter in a window.
  [[nodiscard]] const Booking* holder(const Meter& meter, const Window& window) const;
  /// What the reservation of this name has left of a meter, if it holds any: throughout a window, or else when idle.
  [[nodiscard]] std::optional<Amount> left_in(std::string_view reservation, const Meter& meter,
                                              const Window* window) const;

  [[nodiscard]] const std::list<Booking>& bookings() const { return bookings_; }

 private:
  struct Claim {
    const Booking* booking = nullptr;
    Amount amount = 0;
    /// What the jobs inside a reservation use of it.
    const Gauge* inside = nullptr;
  };
  using Claims = std::vector<Claim>;

  void enter(const Booking& booking);
  [[nodiscard]] const Claims& claims_on(const Meter& meter) const;
  static bool counts(const Claim& claim, const Window& window);
  static Amount peak(const Gauge& gauge, const Claims& claims, const Window& window);

  const State& state_;
  const Ledger& ledger_;
  std::list<Booking> bookings_;
  std::vector<Claims> claims_on_slots_;
  std::unordered_map<Meter, Claims, Meter::Hash> claims_;
};

}  // namespace oneq
