#pragma once

// Requests, runs and counts in plain words.

#include "model/request.hpp"
#include "model/run.hpp"

namespace oneq {

/// What a chunk asks of its place, leaving out what every queue without limits allows. May be empty.
std::string describe_place(const Chunk& chunk);

/// As in "exited with status 3".
std::string describe_end(const Run& run);

/// "n1 (4 slots), n2 (1 slot)"
std::string describe_allocation(const Allocation& allocation);

std::string counted_noun(std::uint64_t count, std::string_view noun);

}  // namespace oneq
