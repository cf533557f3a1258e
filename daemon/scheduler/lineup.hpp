#pragma once

#include "daemon/scheduler/ranking.hpp"
#include "daemon/scheduler/shapes.hpp"

namespace oneq {

struct ClassMemo {
  std::uint64_t generation = 0;
  std::shared_ptr<Shape> shape;
  /// A limit or a licence that holds it back for as long as this much of that is in use.
  const Gauge* blocker = nullptr;
  Amount blocked_at = 0;

  [[nodiscard]] bool is_blocked() const { return blocker != nullptr && blocker->used >= blocked_at; }
};

/// A class, with what is needed to pass over it quickly.
struct Candidate {
  Shape* shape = nullptr;
  const JobClasses::value_type* entry = nullptr;

  [[nodiscard]] const Demand& demand() const { return *entry->first; }
  [[nodiscard]] const JobClass& job_class() const { return entry->second; }
  [[nodiscard]] const JobClass::Member& head() const { return entry->second.head(); }
  [[nodiscard]] ClassMemo& memo() const { return *entry->second.memo; }
};

/// The waiting classes, best first. Each claimant's are kept sorted from one pass to the next, and merged here.
class Lineup {
 public:
  /// A class is passed over unless its shape's `flag` is set when its turn comes.
  Lineup(const State& state, Shapes& shapes, const Ranker& ranker, Time now, Ranker::Purpose purpose,
         bool Shape::*flag);

  /// The best that has not been skipped, and its rank.
  std::optional<std::pair<Candidate, Rank>> best();
  void skip();
  /// To be called before a task of this class starts; it is looked at afresh afterwards.
  void withdraw_claimant_of(const Demand& demand);
  void readmit(Shapes& shapes);

 private:
  struct Cursor {
    Rank rank;
    const Claimant* claimant = nullptr;
    double score = 0;
    std::size_t position = 0;
  };

  void enter(const Claimant& claimant, Shapes& shapes);
  void advance(Cursor cursor);
  [[nodiscard]] const std::vector<Candidate>& list_of(const Claimant& claimant) const;

  const State& state_;
  const Ranker& ranker_;
  Time now_;
  Ranker::Purpose purpose_;
  bool Shape::*flag_;
  std::vector<Cursor> heap_;
  std::optional<Backlog::Parties> withdrawn_;
};

/// Gives each waiting class its shape.
void update_memos(const State& state, Shapes& shapes);

}  // namespace oneq
