#include "daemon/scheduler/lineup.hpp"

namespace oneq {

struct ClaimantMemo {
  std::uint64_t generation = 0;
  std::uint64_t version = 0;
  /// By purpose; empty until needed.
  std::array<std::vector<Candidate>, 2> lists;
  std::array<Time, 2> sorted_at;
};

namespace {

constexpr auto worse = [](const auto& left, const auto& right) { return left.rank > right.rank; };

ClaimantMemo& memo_of(const Claimant& claimant, Shapes& shapes) {
  if (!claimant.memo) claimant.memo = std::make_shared<ClaimantMemo>();
  ClaimantMemo& memo = *claimant.memo;
  if (memo.generation == shapes.generation() && memo.version == claimant.version) return memo;
  memo.generation = shapes.generation();
  memo.version = claimant.version;
  for (std::vector<Candidate>& list : memo.lists) list.clear();
  for (const auto& [demand, job_class] : claimant.classes) {
    if (job_class.memo && job_class.memo->generation == memo.generation) continue;
    job_class.memo = std::make_shared<ClassMemo>(ClassMemo{memo.generation, shapes.of(*demand)});
  }
  return memo;
}

void sort_classes(const Claimant& claimant, const Ranker& ranker, Ranker::Purpose purpose,
                  std::vector<Candidate>& list) {
  // A job's share orders it among its owner's jobs, and nowhere else.
  std::vector<std::tuple<std::int64_t, Rank, Candidate>> ranked;
  ranked.reserve(claimant.classes.size());
  for (const auto& entry : claimant.classes) {
    const auto& [demand, job_class] = entry;
    ranked.emplace_back(-std::int64_t{demand->share}, ranker.own_rank(*demand, job_class.head(), purpose),
                        Candidate{job_class.memo->shape.get(), &entry});
  }
  std::ranges::sort(ranked, {}, [](const auto& each) { return std::tie(std::get<0>(each), std::get<1>(each)); });
  list.clear();
  for (const auto& each : ranked) list.push_back(std::get<Candidate>(each));
}

}  // namespace

void update_memos(const State& state, Shapes& shapes) {
  for (const auto& [parties, claimant] : state.backlog.claimants()) memo_of(claimant, shapes);
}

Lineup::Lineup(const State& state, Shapes& shapes, const Ranker& ranker, Time now, Ranker::Purpose purpose,
               bool Shape::*flag)
    : state_(state),
      ranker_(ranker),
      now_(now),
      purpose_(ranker.order() == JobOrder::shortest ? purpose : Ranker::Purpose::lead),
      flag_(flag) {
  heap_.reserve(state.backlog.claimants().size());
  for (const auto& [parties, claimant] : state.backlog.claimants()) enter(claimant, shapes);
}

const std::vector<Candidate>& Lineup::list_of(const Claimant& claimant) const {
  return claimant.memo->lists.at(static_cast<std::size_t>(purpose_));
}

void Lineup::enter(const Claimant& claimant, Shapes& shapes) {
  ClaimantMemo& memo = memo_of(claimant, shapes);
  const auto which = static_cast<std::size_t>(purpose_);
  const bool has_aged = ranker_.order() == JobOrder::weighted && abs(now_ - memo.sorted_at.at(which)) > Seconds{20};
  if (memo.lists.at(which).empty() || has_aged) {
    sort_classes(claimant, ranker_, purpose_, memo.lists.at(which));
    memo.sorted_at.at(which) = now_;
  }
  advance({.claimant = &claimant, .score = ranker_.claimant_score(*claimant.classes.begin()->first)});
}

void Lineup::advance(Cursor cursor) {
  const std::vector<Candidate>& list = list_of(*cursor.claimant);
  const auto is_wanted = [&](const Candidate& each) { return each.shape->*flag_ && !each.memo().is_blocked(); };
  const auto next = std::find_if(list.begin() + static_cast<std::ptrdiff_t>(cursor.position), list.end(), is_wanted);
  if (next == list.end()) return;
  cursor.position = next - list.begin();
  const Rank own = ranker_.own_rank(next->demand(), next->head(), purpose_);
  cursor.rank = ranker_.overall_rank(own, next->job_class(), *cursor.claimant->pace, cursor.score, purpose_);
  heap_.push_back(cursor);
  std::ranges::push_heap(heap_, worse);
}

std::optional<std::pair<Candidate, Rank>> Lineup::best() {
  for (; !heap_.empty(); skip()) {
    const Candidate& candidate = list_of(*heap_.front().claimant)[heap_.front().position];
    if (candidate.shape->*flag_) return std::pair(candidate, heap_.front().rank);
  }
  return std::nullopt;
}

void Lineup::skip() {
  std::ranges::pop_heap(heap_, worse);
  Cursor cursor = heap_.back();
  heap_.pop_back();
  ++cursor.position;
  advance(cursor);
}

void Lineup::withdraw_claimant_of(const Demand& demand) {
  withdrawn_ = Backlog::parties_of(demand);
  const Claimant* claimant = &state_.backlog.claimants().at(*withdrawn_);
  std::erase_if(heap_, [&](const Cursor& cursor) { return cursor.claimant == claimant; });
  std::ranges::make_heap(heap_, worse);
}

void Lineup::readmit(Shapes& shapes) {
  const Claimant* claimant =
      withdrawn_ ? find_in(state_.backlog.claimants(), *std::exchange(withdrawn_, std::nullopt)) : nullptr;
  if (claimant != nullptr) enter(*claimant, shapes);
}

}  // namespace oneq
