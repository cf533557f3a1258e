#pragma once

// Why a job waits or how it ended, in plain words. Worked out when asked, so it costs the scheduler nothing.

#include "compat/command.hpp"

namespace oneq {

/// For a job that has a waiting task. Never empty.
Names waiting_reasons(Backend& backend, const Job& job, std::optional<Index> task, Time now);

/// For a demand that nothing but the cluster holds back, and has since `since`.
Names demand_reasons(Backend& backend, const Demand& demand, Time since, Time now);

/// Why no node could ever take this demand, however idle; empty if some could.
std::optional<std::string> impossibility(Backend& backend, const Demand& demand);

/// What keeps a reservation from being made.
std::string conflicts(Backend& backend, const Demand& demand, std::vector<Obstacle> obstacles, Time start, Time now);

/// What a chunk asks of its place, leaving out what every queue without limits allows. May be empty.
std::string describe_place(const Chunk& chunk);

/// As in "exited with status 3".
std::string describe_end(const Run& run);

/// "n1 (4 slots), n2 (1 slot)"
std::string describe_allocation(const Allocation& allocation);
std::string counted_noun(std::uint64_t count, std::string_view noun);

}  // namespace oneq
