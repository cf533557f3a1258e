#include "daemon/web/use_history.hpp"

namespace oneq {

void UseHistory::note(Time time, Occupancy slots) {
  while (!samples_.empty() && samples_.back().first >= time) samples_.pop_back();  // the clock was set back
  if (samples_.empty() || samples_.back().second != slots) samples_.emplace_back(time, slots);
  while (samples_.size() > 1 && samples_[1].first <= time - std::chrono::days{1}) samples_.pop_front();
}

std::vector<Occupancy> UseHistory::means(Time from, Time to, std::size_t count) const {
  std::vector<Occupancy> means(to > from ? count : 0);
  // In periods since `from`.
  const auto position = [&](Time time) {
    const std::chrono::duration<double> gone = std::clamp(time, from, to) - from;
    return static_cast<double>(count) * (gone / (to - from));
  };
  for (std::size_t index = 0; index < samples_.size() && !means.empty(); ++index) {
    const auto& [time, slots] = samples_[index];
    const double begin = position(time);
    const double end = position(index + 1 < samples_.size() ? samples_[index + 1].first : to);
    for (auto period = static_cast<std::size_t>(begin); period < count && static_cast<double>(period) < end; ++period) {
      const double share =
          std::min(end, static_cast<double>(period + 1)) - std::max(begin, static_cast<double>(period));
      means[period].used += share * slots.used;
      means[period].usable += share * slots.usable;
    }
  }
  return means;
}

}  // namespace oneq
