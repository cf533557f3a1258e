#include "compat/class_answers.hpp"

namespace oneq {

Names ClassAnswers::of(Command& command, const LiveJob& live, const std::function<Names()>& work_out) {
  if (!live.ticket) return work_out();
  const State& state = command.state();
  const Demand& demand = *live.job.demand;
  const bool may_lapse =
      demand.request.sets.lapses_after > Seconds{0} || state.site.policy.sets.lapses_after > Seconds{0};
  const Seconds since = may_lapse ? std::chrono::floor<Seconds>(live.ready_since.time_since_epoch()) : Seconds{0};
  const std::tuple question(static_cast<const void*>(this), live.job.demand, since);
  const auto* own = find_in(command.answers, question);
  if (own != nullptr && abs(command.now - own->first) < std::chrono::minutes{1}) return own->second;

  const std::tuple present(&state, state.changes, std::chrono::floor<Seconds>(command.now.time_since_epoch()));
  if (std::exchange(moment_, present) != present) known_.clear();
  std::optional<Names>& answer = known_[{&demand, since}];
  if (!answer) {
    const auto start = std::chrono::steady_clock::now();
    answer = work_out();
    command.thought += std::chrono::steady_clock::now() - start;
  }
  if (live.ticket->job_class->second.members.size() > 1) command.answers[question] = {command.now, *answer};
  return *answer;
}

}  // namespace oneq
