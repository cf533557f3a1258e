#include "daemon/scheduler/lineup.hpp"

#include <ranges>

namespace oneq {

struct ClaimantMemo {
  std::uint64_t generation = 0;
  std::uint64_t version = 0;
  struct List {
    /// Empty until needed.
    std::vector<Candidate> classes;
    Time sorted_at{};
  };
  std::array<List, 2> lists;

  List& list(Ranker::Purpose purpose) { return lists.at(static_cast<std::size_t>(purpose)); }
};

namespace {

constexpr auto worse = [](const auto& left, const auto& right) { return left.rank > right.rank; };

/// A job's share orders it among its owner's jobs, and nowhere else.
std::pair<std::int64_t, Rank> place_of(const Candidate& candidate, const Ranker& ranker, Ranker::Purpose purpose) {
  return {-std::int64_t{candidate.demand().share}, ranker.own_rank(candidate.demand(), candidate.head(), purpose)};
}

void give_memo(const JobClasses::value_type& entry, Shapes& shapes) {
  const auto& [demand, job_class] = entry;
  if (job_class.memo && job_class.memo->generation == shapes.generation()) return;
  job_class.memo = std::make_shared<ClassMemo>(ClassMemo{shapes.generation(), shapes.of(*demand)});
}

/// Moves only the classes that have changed, since a claimant may have thousands.
void catch_up(const State& state, const Claimant& claimant, Shapes& shapes) {
  ClaimantMemo& memo = *claimant.memo;
  std::set<std::shared_ptr<const Demand>> changed;
  for (std::uint64_t version = memo.version; version < claimant.version; ++version)
    changed.insert(claimant.changed.at(version % claimant.changed.size()));
  std::vector<Candidate> fresh;
  for (const std::shared_ptr<const Demand>& demand : changed) {
    const auto entry = claimant.classes.find(demand);
    if (entry == claimant.classes.end()) continue;
    give_memo(*entry, shapes);
    fresh.emplace_back(*entry);
  }
  for (const Ranker::Purpose purpose : {Ranker::Purpose::lead, Ranker::Purpose::backfill}) {
    ClaimantMemo::List& list = memo.list(purpose);
    if (list.classes.empty()) continue;
    for (const std::shared_ptr<const Demand>& demand : changed)
      std::erase_if(list.classes, [&](const Candidate& each) { return &each.demand() == demand.get(); });
    const Ranker ranker(state, list.sorted_at);
    const auto place = [&](const Candidate& each) { return place_of(each, ranker, purpose); };
    for (const Candidate& each : fresh)
      list.classes.insert(std::ranges::upper_bound(list.classes, place(each), {}, place), each);
  }
}

ClaimantMemo& memo_of(const State& state, const Claimant& claimant, Shapes& shapes) {
  if (!claimant.memo) claimant.memo = std::make_shared<ClaimantMemo>();
  ClaimantMemo& memo = *claimant.memo;
  if (memo.generation != shapes.generation() || claimant.version - memo.version > claimant.changed.size()) {
    memo = {.generation = shapes.generation()};
    for (const auto& entry : claimant.classes) give_memo(entry, shapes);
  } else if (memo.version != claimant.version) {
    catch_up(state, claimant, shapes);
  }
  memo.version = claimant.version;
  return memo;
}

std::vector<Candidate> sorted_classes(const Claimant& claimant, const Ranker& ranker, Ranker::Purpose purpose) {
  std::vector<std::pair<std::pair<std::int64_t, Rank>, Candidate>> ranked;
  ranked.reserve(claimant.classes.size());
  for (const auto& entry : claimant.classes) ranked.emplace_back(place_of(Candidate(entry), ranker, purpose), entry);
  std::ranges::sort(
      ranked, {}, [](const auto& each) -> const auto& { return each.first; });
  const auto candidates = std::views::values(ranked);
  return {candidates.begin(), candidates.end()};
}

}  // namespace

void update_memos(const State& state, Shapes& shapes) {
  for (const auto& [parties, claimant] : state.backlog.claimants()) memo_of(state, claimant, shapes);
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
  return claimant.memo->list(purpose_).classes;
}

void Lineup::enter(const Claimant& claimant, Shapes& shapes) {
  ClaimantMemo::List& list = memo_of(state_, claimant, shapes).list(purpose_);
  const bool has_aged = ranker_.order() == JobOrder::weighted && abs(now_ - list.sorted_at) > Seconds{20};
  if (list.classes.empty() || has_aged) list = {sorted_classes(claimant, ranker_, purpose_), now_};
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
