// Making and ending reservations: the same in every dialect.
#pragma once

#include "compat/command.hpp"

namespace oneq {

/// Finds the resources for its demand between its start and its end, or refuses with what is in the way.
void place_reservation(Command& command, Reservation& reservation);
/// `queue`, if given, is created with it.
void add_reservation(Command& command, Reservation reservation, std::optional<Queue> queue = {});
/// For its owner and for operators. Jobs that are confined to it are deleted.
void end_reservation(Command& command, const Reservation& reservation);
/// Refuses a job that may not use the reservation that it names, or could never run in it.
void check_reservation(const Command& command, const Demand& demand);

}  // namespace oneq
