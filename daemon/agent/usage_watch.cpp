#include "daemon/agent/usage_watch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <csignal>

namespace oneq {
namespace {

using namespace std::chrono_literals;

bool has_reached(Amount used, const std::optional<Amount>& limit) { return limit && used >= *limit; }

std::string rounded_up(Amount amount) { return fmt::format("{:.0f}", std::ceil(amount)); }

std::string in_kilobytes(Amount bytes) { return rounded_up(bytes / kibibyte) + "kb"; }

}  // namespace

void UsageWatch::begin() {
  began_ = std::chrono::steady_clock::now();
  next_sample_ = began_ + (launch_.limits.memory ? 250ms : 1000ms);
}

Amount UsageWatch::walltime(Instant now) const { return in_seconds(now - began_); }

Amount UsageWatch::cpu_time() const {
  Amount total = in_seconds(sampled_cpu_time_);
  for (const auto& [agent, used] : elsewhere_) total += in_seconds(used.cpu_time);
  return total;
}

Amount UsageWatch::memory() const {
  Amount total = sampled_memory_;
  for (const auto& [agent, used] : elsewhere_) total += used.memory;
  return total;
}

std::optional<Progress> UsageWatch::sample(Report& report, Instant now) {
  if (now < next_sample_) return std::nullopt;
  const Limits& hard = launch_.limits;
  const Limits& soft = launch_.soft_limits;
  const ProcessTree::Sample living = processes_.sample(hard.memory ? hard.memory : soft.memory);
  report.usage.peak_memory = std::max(report.usage.peak_memory, living.memory);
  report.usage.peak_virtual_memory = std::max(report.usage.peak_virtual_memory, living.virtual_memory);
  Usage so_far = report.usage;
  so_far.user_time += living.cpu_time;
  sampled_cpu_time_ = so_far.cpu_time();
  sampled_memory_ = living.memory;
  const bool is_limited = hard.memory || hard.cpu_time || soft.memory || soft.cpu_time;
  next_sample_ = now + std::clamp<Instant::duration>((now - began_) / 2, 250ms, is_limited ? 1s : 30s);
  return Progress{report.key, report.session, so_far, living.memory, std::chrono::floor<Seconds>(now - began_)};
}

std::optional<UsageWatch::Excess> UsageWatch::excess(Instant now) const {
  using Cause = Outcome::Cause;
  const Limits& hard = launch_.limits;
  const auto over = [&](Cause cause, std::string_view limit, const std::string& used, const std::string& allowed) {
    return Excess{cause, fmt::format(fmt::runtime(launch_.notice), fmt::arg("limit", limit), fmt::arg("used", used),
                                     fmt::arg("allowed", allowed))};
  };
  if (has_reached(walltime(now), hard.walltime))
    return over(Cause::over_walltime, "walltime", rounded_up(walltime(now)), rounded_up(*hard.walltime));
  if (has_reached(cpu_time(), hard.cpu_time))
    return over(Cause::over_cpu_time, "cput", rounded_up(cpu_time()), rounded_up(*hard.cpu_time));
  if (has_reached(memory(), hard.memory))
    return over(Cause::over_memory, "mem", in_kilobytes(memory()), in_kilobytes(*hard.memory));
  return std::nullopt;
}

std::optional<int> UsageWatch::take_warning(Instant now) {
  if (warned_) return std::nullopt;
  const Limits& soft = launch_.soft_limits;
  const bool is_late = has_reached(walltime(now), soft.walltime);
  warned_ = is_late || has_reached(cpu_time(), soft.cpu_time) || has_reached(memory(), soft.memory);
  if (!warned_) return std::nullopt;
  return is_late ? SIGUSR1 : SIGXCPU;
}

Instant UsageWatch::next_look(bool is_stopping) const {
  const auto after = [&](Amount seconds) -> Instant { return began_ + Milliseconds{std::llround(seconds * 1000)}; };
  Instant next = next_sample_;
  if (launch_.limits.walltime && !is_stopping) next = std::min(next, after(*launch_.limits.walltime));
  if (launch_.soft_limits.walltime && !warned_) next = std::min(next, after(*launch_.soft_limits.walltime));
  return next;
}

}  // namespace oneq
