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
  Candidate() = default;
  /// The class must have its memo.
  explicit Candidate(const JobClasses::value_type& entry)
      : shape(entry.second.memo->shape.get()), demand_(entry.first.get()), class_(&entry.second) {}

  [[nodiscard]] const Demand& demand() const { return *demand_; }
  [[nodiscard]] const JobClass& job_class() const { return *class_; }
  [[nodiscard]] const JobClass::Member& head() const { return class_->head(); }
  [[nodiscard]] ClassMemo& memo() const { return *class_->memo; }

  Shape* shape = nullptr;

 private:
  const Demand* demand_ = nullptr;
  const JobClass* class_ = nullptr;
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
