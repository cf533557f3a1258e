#pragma once

// Where a class of jobs could go, whatever is running now. It changes only with the configuration.

#include "daemon/core/state.hpp"

namespace oneq {

/// Indices of instances, best first.
using Places = std::vector<std::uint32_t>;

/// One set of a set choice, or the whole cluster for a job that has none.
struct Alternative {
  std::string name;
  const ParallelEnvironment* environment = nullptr;
  Spread spread = Spread::fill;
  /// With `scatter`, how many pieces each host takes.
  std::uint32_t pieces_per_host = 1;
  /// For each chunk.
  std::vector<Places> places;
};

struct Alternatives {
  /// The choice in force: the job's own, or the site's.
  SetChoice choice;
  /// In order of rank.
  std::vector<Alternative> sets;
  /// What the job may use once the choice has lapsed, or if there is none.
  std::vector<Alternative> unconfined;
};

Alternatives find_alternatives(const Layout& layout, const Demand& demand);

/// Why a place does not suit a chunk, apart from the chunk's own condition.
enum class Exclusion { none, other_queue, queue_closed, no_access, lacks_consumable, forced_resource };
Exclusion exclusion(const Layout& layout, const Demand& demand, const Chunk& chunk, const Instance& instance);

bool offers(const Layout& layout, const Instance& instance, const ParallelEnvironment& environment);

}  // namespace oneq
