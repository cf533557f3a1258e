#include "compat/prospects.hpp"

#include "compat/class_answers.hpp"
#include "compat/phrases.hpp"
#include "compat/reasons.hpp"
#include "parsers/requests.hpp"

namespace oneq {
namespace {

const Plan* plan_for(Backend& backend, const Job& job, Time now) {
  if (!backend.state().jobs.at(job.id).ticket) return nullptr;
  return find_in(backend.scheduler().forecast(now).plans, job.id);
}

/// The running jobs that have to end before a plan can start.
Names jobs_in_the_way(const Command& command, const Plan& plan) {
  const State& state = command.state();
  std::set<JobId> jobs;
  for (const Share& share : plan.allocation.shares) {
    for (const RunKey& key : state.machines.at(share.node).runs) {
      if (state.due(key) <= plan.start) jobs.insert(key.job);
    }
  }
  Names names;
  for (const JobId id : jobs) names.push_back(std::to_string(number(id)));
  return names;
}

std::optional<std::string> forecast_text(Command& command, const Job& job) {
  const Plan* plan = plan_for(command.backend, job, command.now);
  const auto when = [&](Time time) {
    const auto left = in_seconds(std::chrono::floor<Seconds>(time - command.now));
    return fmt::format("{} (in {})", command.time_text(time, "%F %T"), print_duration(std::max(left, 0.0)));
  };
  if (plan == nullptr) {
    const Forecast& forecast = command.backend.scheduler().forecast(command.now);
    if (forecast.is_complete) return std::nullopt;
    return fmt::format("at least {} tasks are ahead of it", forecast.most_tasks) +
           (forecast.horizon < some_day ? ", so unless it fills a gap it starts after " + when(forecast.horizon) : "");
  }
  const Names running = jobs_in_the_way(command, *plan);
  const bool is_protected = command.backend.scheduler().protected_plan(job.id) != nullptr;
  std::string text = plan->start >= some_day
                         ? "its start cannot be foreseen, because jobs ahead of it state no walltime"
                         : "it is expected to start at " + when(plan->start);
  text += fmt::format("; {} {}", is_protected ? "no job may delay it on" : "it would run on",
                      list_some(plan->allocation.hosts()));
  if (!running.empty())
    text += fmt::format(", where {} {} must end first", running.size() == 1 ? "job" : "jobs", list_some(running));
  return text;
}

/// The largest of 1 to `asked` - 1 for which `starts` holds, given that it holds for all below such a number.
std::optional<std::uint64_t> largest_below(std::uint64_t asked, const std::function<bool(std::uint64_t)>& starts) {
  if (asked <= 1 || !starts(1)) return std::nullopt;
  std::uint64_t low = 1;
  for (std::uint64_t high = asked; high - low > 1;)
    (starts(low + (high - low) / 2) ? low : high) = low + (high - low) / 2;
  return low;
}

/// Each differs from the request in one thing.
Names nearest_requests(Command& command, const LiveJob& live) {
  const Demand& asked = *live.job.demand;
  const auto starts_with = [&](const std::function<void(Request&)>& change) {
    Demand demand = asked;
    change(demand.request);
    return command.backend.scheduler()
        .allocate(demand, live.ready_since, command.now, Conditions::present, live.job.id)
        .has_value();
  };
  Names found;
  const auto shrink = [&](Amount now, const std::function<void(Request&, std::uint64_t)>& set,
                          const std::function<std::string(std::uint64_t)>& words) {
    const auto starts = [&](std::uint64_t value) {
      return starts_with([&](Request& request) { set(request, value); });
    };
    if (const auto value = largest_below(static_cast<std::uint64_t>(std::ceil(now)), starts))
      found.push_back(words(*value));
  };
  constexpr Amount year = 365 * 1440;
  shrink(
      asked.request.limits.walltime ? *asked.request.limits.walltime / 60 : year,
      [](Request& request, std::uint64_t minutes) { request.limits.walltime = 60 * minutes; },
      [](std::uint64_t minutes) {
        return minutes + 1 >= year ? "any walltime"
                                   : "a walltime of " + print_duration(60 * static_cast<Amount>(minutes));
      });
  const Queue* queue = find_named(command.site().queues, asked.queue);
  if (const Value* least = queue != nullptr ? find_in(queue->minimum, "walltime") : nullptr;
      least != nullptr && !starts_with([&](Request& request) { request.limits.walltime = least->amount; }))
    found.clear();
  for (std::size_t index = 0; index < std::min<std::size_t>(asked.request.chunks.size(), 4); ++index) {
    const Chunk& chunk = asked.request.chunks[index];
    const char* piece = chunk.slots == 1 && asked.request.spread != Spread::scatter ? "slot" : "host";
    shrink(
        chunk.least, [&](Request& request, std::uint64_t count) { request.chunks[index].least = count; },
        [&](std::uint64_t count) { return fmt::format("{} in place of {}", counted_noun(count, piece), chunk.least); });
    shrink(
        chunk.slots, [&](Request& request, std::uint64_t count) { request.chunks[index].slots = count; },
        [&](std::uint64_t count) {
          return fmt::format("{} on a host in place of {}", counted_noun(count, "slot"), chunk.slots);
        });
    shrink(
        chunk.gpus, [&](Request& request, std::uint64_t count) { request.chunks[index].gpus = count; },
        [&](std::uint64_t count) { return fmt::format("{} in place of {}", counted_noun(count, "GPU"), chunk.gpus); });
    shrink(
        chunk.memory / mebibyte,
        [&](Request& request, std::uint64_t size) {
          request.chunks[index].memory = static_cast<Amount>(size) * mebibyte;
        },
        [&](std::uint64_t size) { return fmt::format("{}mb of memory for each {}", size, piece); });
    for (std::size_t part = 0; part < std::min<std::size_t>(chunk.where.operands.size(), 8); ++part) {
      const auto drop = [&](Request& request) { request.chunks[index].where.operands[part] = {}; };
      if (starts_with(drop)) add_once(found, "no need for " + describe(chunk.where.operands[part]));
    }
  }
  return found;
}

}  // namespace

std::optional<Time> expected_start(Backend& backend, const Job& job, Time now) {
  const Plan* plan = plan_for(backend, job, now);
  return plan != nullptr && plan->start < some_day ? std::optional(std::max(plan->start, now)) : std::nullopt;
}

Names waiting_story(Command& command, const Job& job, std::optional<Index> task) {
  Names lines = waiting_reasons(command, job, task);
  const LiveJob& live = command.state().jobs.at(job.id);
  if (!live.ticket || (task && !live.ready.contains(*task)) || !command.site().scheduling ||
      !command.backend.stoppage().empty())
    return lines;
  Scheduler& scheduler = command.backend.scheduler();
  // Empty if it fits as it is.
  const auto hint = [&] {
    if (scheduler.allocate(*job.demand, live.ready_since, command.now, Conditions::present, job.id)) return Names{};
    return Names{join(nearest_requests(command, live), ", or with ")};
  };
  static ClassAnswers hints;
  const Names nearest = scheduler.protected_plan(job.id) != nullptr ? hint() : hints.of(command, live, hint);
  if (nearest.empty()) return lines;
  if (std::optional<std::string> text = forecast_text(command, job)) lines.push_back(std::move(*text));
  const bool may_go_next = ranking_of(command.site()).backfills || scheduler.first_in_line().value_or(job.id) == job.id;
  if (may_go_next && !nearest.front().empty()) lines.push_back("it would start now with " + nearest.front());
  return lines;
}

}  // namespace oneq
