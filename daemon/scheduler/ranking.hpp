// The three orders, as keys for the first job of each class.
#pragma once

#include "daemon/core/state.hpp"

namespace oneq {

/// The lowest goes first.
struct Rank {
  /// The priorities of the queue and of the job itself, negated.
  int queue = 0;
  int own = 0;
  double key = 0;
  std::uint64_t order = 0;

  auto operator<=>(const Rank&) const = default;
};

/// What decides a waiting job's place in the line.
struct LinePlace {
  const Claimant* claimant = nullptr;
  /// Negated. It orders the job among its claimant's, and nowhere else.
  std::int64_t share = 0;
  Rank rank;

  auto operator<=>(const LinePlace&) const = default;
};

/// Into the order in which the scheduler comes to them.
template <class Item>
void sort_into_line(std::vector<std::pair<LinePlace, Item>>& items) {
  std::ranges::stable_sort(items, {}, &std::pair<LinePlace, Item>::first);
  for (std::size_t at = 1; at < items.size(); ++at) {
    const LinePlace& before = items[at - 1].first;
    LinePlace& place = items[at].first;
    if (place.claimant == before.claimant) place.rank = std::max(place.rank, before.rank);
  }
  std::ranges::stable_sort(items, {}, [](const auto& item) { return item.first.rank; });
}

/// A weighted priority, by where it comes from.
struct Score {
  std::map<Party, double> priority;
  std::map<Party, double> fair_share;
  double waiting = 0;
  double expansion = 0;
  double resources = 0;
  double deadline = 0;
  double total = 0;
};

class Ranker {
 public:
  /// Which job is first, or which fills a gap that the first leaves.
  enum class Purpose { lead, backfill };

  Ranker(const State& state, Time now);

  [[nodiscard]] JobOrder order() const { return order_; }
  /// Among the classes of one claimant. It changes only with their heads, or in the weighted order also with time.
  [[nodiscard]] Rank own_rank(const Demand& demand, const JobClass::Member& job, Purpose purpose) const;
  /// What all of a claimant's jobs gain in the weighted order.
  [[nodiscard]] double claimant_score(const Demand& demand, Score* parts = nullptr) const;
  /// Against the classes of other claimants.
  [[nodiscard]] Rank overall_rank(Rank own, const JobClass& job_class, const Pace& pace, double claimant_score,
                                  Purpose purpose) const;
  /// For a job with a ready task, once `starts` more of its owner's tasks have started.
  [[nodiscard]] LinePlace place_of(const LiveJob& live, std::uint64_t starts = 0) const;
  [[nodiscard]] Score score(const Demand& demand, const JobClass::Member& job) const;

  /// Whether a job that is protected for this start stays so when another comes to outrank it.
  [[nodiscard]] bool keeps_protection(const JobClass& job_class, Time start) const;

 private:
  [[nodiscard]] double job_score(const Demand& demand, const JobClass::Member& job, Score& parts) const;

  const State& state_;
  const Ranking& ranking_;
  const Weights& weights_;
  JobOrder order_;
  Time now_;
};

}  // namespace oneq
