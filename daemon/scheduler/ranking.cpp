#include "daemon/scheduler/ranking.hpp"

#include <cmath>

#include "model/names.hpp"

namespace oneq {
namespace {

using namespace std::chrono_literals;

/// What the default order takes a job without a walltime to ask for.
constexpr Seconds nominal_walltime = 12h;
/// After this wait nothing newer displaces a protected job, and it no longer takes turns with others.
constexpr Seconds long_wait = 48h;

/// First come, first served, if nothing else has been given a weight.
const Weights waiting_alone{.minute_waited = 1};

/// In the default order a job counts as submitted this much later: 12 hours for each doubling of its walltime, and
/// no more than a multiple of that.
double handicap(double walltime) { return std::min(12 * 3600 * (log_length(walltime) - log_length(0)), 40 * walltime); }

double weight_for(const std::map<Party, double>& weights, Party party) {
  const double* weight = find_in(weights, party);
  return weight != nullptr ? *weight : 0;
}

double shortfall(const Standing& standing, double used, bool proportional) {
  const double target = standing.target.value_or(0);
  if (proportional) return target > 0 ? target / (target + used) : 0;
  if (!standing.target || (standing.bound == Standing::Bound::floor && used > target) ||
      (standing.bound == Standing::Bound::ceiling && used < target)) {
    return 0;
  }
  return target - used;
}

double resource_urgency(const Weights& weights, const Request& request) {
  const auto slots = static_cast<double>(request.least_slots());
  const double walltime = request.limits.walltime.value_or(0);
  double sum = weights.slot * slots + weights.node * static_cast<double>(request.least_pieces()) +
               (weights.second_asked + weights.slot_second * slots) * walltime;
  const auto add = [&](std::string_view name, double amount) {
    if (const Amount* weight = find_in(weights.resources, name)) sum += *weight * amount;
  };
  for (const auto& [name, amount] : request.job_wide) add(name, amount);
  for (const Chunk& chunk : request.chunks) {
    sum += weights.megabyte * chunk.least * chunk.memory / mebibyte;
    for (const auto& [name, amount] : chunk.consumes) add(name, amount * chunk.least);
    chunk.where.for_each_leaf([&](const Condition& leaf) {
      if (leaf.kind == Condition::Kind::value)
        add(leaf.name,
            leaf.type == ValueType::text || leaf.type == ValueType::host ? 1 : leaf.value.amount * chunk.least);
    });
  }
  return sum;
}

}  // namespace

Ranker::Ranker(const State& state, Time now)
    : state_(state),
      ranking_(ranking_of(state.site)),
      weights_(ranking_.weights ? *ranking_.weights : waiting_alone),
      order_(order_of(state.site)),
      now_(now) {}

double Ranker::job_score(const Demand& demand, const JobClass::Member& job, Score& parts) const {
  const double waited = std::max(0.0, in_seconds(now_ - job.submitted));
  parts.waiting = weights_.minute_waited * waited / 60;
  parts.expansion = weights_.expansion * (1 + waited / demand.request.limits.walltime.value_or(HUGE_VAL));
  parts.resources = resource_urgency(weights_, demand.request);
  if (demand.deadline) parts.deadline = weights_.deadline / std::max(1.0, in_seconds(*demand.deadline - now_));
  double urgency = parts.waiting + parts.expansion + parts.resources + parts.deadline;
  constexpr double half_way = 10'000;
  if (weights_.urgency_ceiling) urgency = *weights_.urgency_ceiling * urgency / (std::abs(urgency) + half_way);
  return urgency + weights_.own_priority.value_or(0) * demand.priority;
}

Rank Ranker::own_rank(const Demand& demand, const JobClass::Member& job, Purpose purpose) const {
  Rank rank{.own = -demand.priority, .order = job.order};
  if (order_ == JobOrder::weighted) {
    Score parts;
    rank.key = -job_score(demand, job, parts);
    if (weights_.own_priority) rank.own = 0;
    return rank;
  }
  const Queue* queue = find_named(state_.site.queues, demand.queue);
  if (queue != nullptr) rank.queue = -queue->priority.value_or(0);
  if (order_ == JobOrder::fifo) return rank;
  const double walltime =
      demand.request.limits.walltime.value_or(in_seconds(ranking_.usual_walltime.value_or(nominal_walltime)));
  const double until_deadline = demand.deadline ? in_seconds(*demand.deadline - job.submitted) : HUGE_VAL;
  rank.key = purpose == Purpose::backfill
                 ? log_length(walltime)
                 : in_seconds(job.arrival.time_since_epoch()) + std::clamp(until_deadline, 0.0, handicap(walltime));
  return rank;
}

double Ranker::claimant_score(const Demand& demand, Score* parts) const {
  if (order_ != JobOrder::weighted) return 0;
  double sum = 0;
  for (const Party party : all_parties) {
    if (!ranking_.standings.contains(party) && party != Party::queue) continue;
    const std::string name = party_of(ranking_, demand, party);
    if (name.empty() && party != Party::service) continue;
    const Standing standing = standing_of(ranking_, party, name);
    const Queue* queue = party == Party::queue ? find_named(state_.site.queues, name) : nullptr;
    const double priority = weight_for(weights_.priority, party) *
                            standing.priority.value_or(queue != nullptr ? queue->priority.value_or(0) : 0);
    const double used = standing.target ? state_.fair_share.percent(party, name, ranking_.memory, now_) : 0;
    const double share = weight_for(weights_.fair_share, party) * shortfall(standing, used, weights_.proportional) +
                         standing.divided.value_or(0) / static_cast<double>(state_.fair_share.runs(party, name) + 1);
    sum += priority + share;
    if (parts == nullptr) continue;
    parts->priority[party] = priority;
    parts->fair_share[party] = share;
  }
  return sum;
}

Rank Ranker::overall_rank(Rank own, const JobClass& job_class, const Pace& pace, double claimant_score,
                          Purpose purpose) const {
  own.key -= claimant_score;
  if (order_ != JobOrder::shortest) return own;
  if (purpose == Purpose::backfill) {
    // People ask for much more time than they use, each in their own way.
    own.key = (own.key + std::min(own.key, pace.run_length.value_or(own.key))) / 2;
  } else if (pace.ready_tasks > Pace::crowd && now_ - job_class.unserved_since < long_wait) {
    own.key += std::max(0.0, in_seconds(pace.turn - job_class.head().arrival));
  }
  return own;
}

LinePlace Ranker::place_of(const LiveJob& live, std::uint64_t starts) const {
  const Demand& demand = *live.job.demand;
  const Backlog::Ticket& ticket = live.ticket.value();
  Pace pace = *ticket.claimant->second.pace;
  const std::uint64_t turns = std::min(starts, pace.ready_tasks - std::min(pace.ready_tasks, Pace::crowd));
  if (turns > 0) pace.turn = state_.backlog.clock(now_) + static_cast<int>(turns) * Pace::aging;
  return {&ticket.claimant->second, -std::int64_t{demand.share},
          overall_rank(own_rank(demand, live.member(), Purpose::lead), ticket.job_class->second, pace,
                       claimant_score(demand), Purpose::lead)};
}

Score Ranker::score(const Demand& demand, const JobClass::Member& job) const {
  Score parts;
  parts.total = job_score(demand, job, parts);
  parts.total += claimant_score(demand, &parts);
  return parts;
}

bool Ranker::keeps_protection(const JobClass& job_class, Time start) const {
  if (order_ != JobOrder::shortest) return ranking_.keeps_protection;
  // Little is gained by displacing a job that is about to start, and one whose start is unknown would lose all.
  return start == some_day || start - now_ <= 5min || now_ - job_class.unserved_since >= long_wait;
}

}  // namespace oneq
