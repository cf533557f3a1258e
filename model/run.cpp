#include "model/run.hpp"

#include <algorithm>
#include <set>

namespace oneq {

std::uint64_t Allocation::slots() const {
  std::uint64_t total = 0;
  for (const Share& share : shares) total += share.slots.size();
  return total;
}

Names Allocation::hosts() const {
  Names names;
  std::set<NodeId> seen;
  for (const Share& share : shares) {
    if (seen.insert(share.node).second) names.push_back(share.host);
  }
  return names;
}

int StatusCodes::status(const Outcome& outcome) const {
  const int own = outcome.signal != 0 ? signal_base + outcome.signal : outcome.exit_code;
  switch (outcome.cause) {
    case Outcome::Cause::over_walltime:
      return over_walltime.value_or(own);
    case Outcome::Cause::over_cpu_time:
      return over_cpu_time.value_or(own);
    case Outcome::Cause::over_memory:
      return over_memory.value_or(own);
    case Outcome::Cause::not_started:
    case Outcome::Cause::node_failed:
      return not_started;
    case Outcome::Cause::prologue_failed:
      return prologue_failed;
    case Outcome::Cause::lost:
      return lost;
    case Outcome::Cause::finished:
      break;
  }
  return own;
}

Usage& Usage::operator+=(const Usage& other) {
  user_time += other.user_time;
  system_time += other.system_time;
  peak_memory += other.peak_memory;
  peak_virtual_memory += other.peak_virtual_memory;
  for (const auto count : {&Usage::minor_faults, &Usage::major_faults, &Usage::blocks_read, &Usage::blocks_written,
                           &Usage::yields, &Usage::preemptions}) {
    this->*count += other.*count;
  }
  return *this;
}

bool Run::is_active_on(std::string_view name) const {
  if (name == agent()) return !script_ended;
  const Outpost* outpost = find_in(outposts, name);
  return outpost != nullptr && !outpost->outcome;
}

bool Run::succeeded() const {
  return sequel == Sequel::finish && outcome.cause == Outcome::Cause::finished && outcome.exit_code == 0 &&
         outcome.signal == 0;
}

Seconds Run::elapsed(Time now) const {
  return std::max(Seconds{0}, std::chrono::floor<Seconds>(ended.value_or(now) - started));
}

}  // namespace oneq
