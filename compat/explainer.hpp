#pragma once

// The scheduler's diagnosis of a demand, in plain words.

#include "compat/command.hpp"

namespace oneq {

/// For a demand that nothing but the cluster holds back, and has since `since`.
Names demand_reasons(Backend& backend, const Demand& demand, Time since, Time now);

/// Why no node could ever take this demand, however idle; empty if some could.
std::optional<std::string> impossibility(Backend& backend, const Demand& demand);

/// What keeps a reservation from being made.
std::string conflicts(Backend& backend, const Demand& demand, std::vector<Obstacle> obstacles, Time start, Time now);

}  // namespace oneq
