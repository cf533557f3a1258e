#include "compat/reserving.hpp"

#include "compat/explainer.hpp"

namespace oneq {

void place_reservation(Command& command, Reservation& reservation) {
  if (reservation.end <= std::max(reservation.start, command.now))
    refuse("the reservation would end before it starts, or has ended");
  std::vector<Obstacle> obstacles;
  std::optional<Allocation> allocation = command.backend.scheduler().allocate_between(
      reservation.demand, reservation.start, reservation.end, command.now, obstacles);
  if (!allocation)
    refuse(Refusal::Kind::impossible, "{}",
           conflicts(command.backend, reservation.demand, std::move(obstacles), reservation.start, command.now));
  reservation.allocation = std::move(*allocation);
}

void add_reservation(Command& command, Reservation reservation, std::optional<Queue> queue) {
  constexpr std::size_t most = 10'000;
  if (command.site().reservations.size() >= most) refuse("there may be {} reservations at a time", most);
  if (has_control_characters(reservation.label + reservation.name)) refuse("a reservation's name is a single line");
  reservation.made = command.now;
  reservation.dialect = command.dialect;
  command.change_site([&](Site& site) {
    ++site.next_reservation;
    if (queue) reservation.queue = site.queues.emplace_back(std::move(*queue)).name;
    site.reservations.push_back(std::move(reservation));
  });
}

void end_reservation(Command& command, const Reservation& reservation) {
  if (reservation.demand.owner != command.caller.name) command.require_operator();
  command.change_site([name = reservation.name](Site& site) { remove_reservation(site, name); });
}

void check_reservation(const Command& command, const Demand& demand) {
  if (demand.reservation.empty()) return;
  const Reservation* reservation = find_named(command.state().reservations(), demand.reservation);
  if (reservation == nullptr) refuse("the advance reservation \"{}\" does not exist", demand.reservation);
  if (reservation->demand.owner != demand.owner && !is_guest(command.site(), reservation->guests, demand))
    refuse(Refusal::Kind::forbidden, "{} has no access to reservation {}", demand.owner, reservation->name);
  const std::optional<Amount>& walltime = demand.request.limits.walltime;
  if (walltime && reservation->end<some_day&& * walltime * 1000> static_cast<Amount>(
                      (reservation->end - reservation->start).count()))
    refuse(Refusal::Kind::impossible, "the job's walltime is longer than reservation {}", reservation->name);
}

}  // namespace oneq
