// Where a class of jobs could go, whatever is running now. It changes only with the configuration.
#pragma once

#include "daemon/core/state.hpp"
#include "daemon/scheduler/place_finder.hpp"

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
  /// Where the first piece may go; null for anywhere.
  std::shared_ptr<const Bitmap> first_places;
};

struct Alternatives {
  /// The choice in force: the job's own, or the site's.
  SetChoice choice;
  /// In order of rank.
  std::vector<Alternative> sets;
  /// What the job may use once the choice has lapsed, or if there is none.
  std::vector<Alternative> unconfined;
};

/// The alternatives that demands of different sizes and lengths have in common.
struct Habitat {
  Alternatives alternatives;
  /// The same with only the hosts that have room, in the scheduler's pass of that number.
  Alternatives open;
  std::uint64_t open_in_pass = 0;
};

/// Works out habitats for one layout.
class HabitatFinder {
 public:
  explicit HabitatFinder(const State& state);

  /// How the owner of a demand stands with each of the site's access lists.
  [[nodiscard]] std::vector<bool> rights_of(const Demand& demand) const;
  std::shared_ptr<Habitat> habitat_of(const Demand& demand, const std::vector<bool>& rights);
  /// Whether a condition on something measured now comes out otherwise than when it was evaluated.
  [[nodiscard]] bool readings_have_told() const { return places_.is_outdated(state_.measured); }
  void sweep();

 private:
  using Key = std::tuple<std::vector<Bitmap>, SetChoice, Spread, std::vector<Condition>, Condition, std::vector<bool>>;

  const Bitmap& admitting(const Demand& demand, const Chunk& chunk, const std::vector<bool>& rights);

  const State& state_;
  const Layout& layout_;
  PlaceFinder places_;
  std::map<std::tuple<Demand, std::vector<bool>>, Bitmap> admissions_;
  std::map<Key, std::shared_ptr<Habitat>> habitats_;
};

/// Why a place does not suit a chunk, apart from the chunk's own condition.
enum class Exclusion { none, other_queue, queue_closed, no_access, lacks_consumable, forced_resource };
Exclusion exclusion(const Layout& layout, const Demand& demand, const Chunk& chunk, const Instance& instance);

bool offers(const Layout& layout, const Instance& instance, const ParallelEnvironment& environment);

}  // namespace oneq
