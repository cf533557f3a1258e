#pragma once

#include <functional>

#include "daemon/core/state.hpp"

namespace oneq {

/// A listing asks the same of job after job of a few classes. Answers last for a second, or until anything changes.
class ClassAnswers {
 public:
  Names of(const State& state, const LiveJob& live, Time now, const std::function<Names()>& work_out) {
    if (!live.ticket) return work_out();
    const std::tuple present(&state, state.changes, std::chrono::floor<Seconds>(now.time_since_epoch()));
    if (std::exchange(moment_, present) != present) known_.clear();
    const Demand& demand = *live.job.demand;
    const bool may_lapse =
        demand.request.sets.lapses_after > Seconds{0} || state.site.policy.sets.lapses_after > Seconds{0};
    const Seconds since = may_lapse ? std::chrono::floor<Seconds>(live.ready_since.time_since_epoch()) : Seconds{0};
    std::optional<Names>& answer = known_[{&demand, since}];
    if (!answer) answer = work_out();
    return *answer;
  }

 private:
  std::tuple<const State*, std::uint64_t, Seconds> moment_;
  std::map<std::pair<const Demand*, Seconds>, std::optional<Names>> known_;
};

}  // namespace oneq
