#pragma once

#include "daemon/scheduler/alternatives.hpp"
#include "daemon/scheduler/timeline.hpp"

namespace oneq {

/// What decides where and when a demand fits. Classes of different owners that have one shape are tried once.
struct Shape {
  std::shared_ptr<Habitat> habitat;
  std::vector<Chunk> chunks;
  std::uint64_t least_slots = 0;
  /// Absent for a job that may run for ever.
  std::optional<Milliseconds> length;
  /// For one that has no walltime: when it is ended with its reservation.
  Time ends_by = never;
  Names welcome_in;
  bool preempts = false;
  bool asks_for_protection = false;
  bool is_in_a_reservation = false;
  std::optional<bool> some_set_could_fit;
  std::optional<bool> possible;

  /// The state's `loosenings` when no future start could be found for it.
  std::optional<std::uint64_t> unplannable_at;
  /// The scheduler's `plan_version` when it last could not fill a gap.
  std::optional<std::uint64_t> failed_at;
  /// In this pass: whether it may yet lead, be protected on request, or fill a gap.
  bool may_lead = false;
  bool may_ask = false;
  bool may_backfill = false;

  [[nodiscard]] Window window_from(Time start, bool is_now) const {
    return {start, std::min(length ? start + *length : never, ends_by), is_now, &welcome_in};
  }
};

Names reservations_open_to(const State& state, const Demand& demand);

/// Shapes and habitats, each worked out once for as long as the configuration lasts.
class Shapes {
 public:
  explicit Shapes(const State& state) : state_(state) {}

  /// Forgets what no longer holds. True if that is everything.
  bool refresh();
  /// Changes when everything is forgotten.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  std::shared_ptr<Shape> of(const Demand& demand);
  /// Drops those that no class has, once they are many.
  void sweep();
  /// Calls `visit` for each that some class has.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const std::shared_ptr<Shape>& shape : all_) {
      if (shape.use_count() > 2) visit(*shape);
    }
  }

 private:
  struct Key {
    /// With nothing of its owner in it, but what follows from who that is.
    Demand demand;
    std::vector<bool> rights;
    Names welcome_in;
    bool preempts = false;
    bool preemptible = false;

    auto operator<=>(const Key&) const = default;
  };

  const State& state_;
  std::optional<HabitatFinder> finder_;
  std::map<Key, std::shared_ptr<Shape>> by_key_;
  std::vector<std::shared_ptr<Shape>> all_;
  std::size_t sweep_at_ = 0;
  std::uint64_t revision_ = 0;
  std::uint64_t readings_ = 0;
  std::uint64_t generation_ = 0;
};

}  // namespace oneq
