#include "compat/reasons.hpp"

#include "compat/class_answers.hpp"
#include "compat/explainer.hpp"
#include "compat/phrases.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

Names reasons_of_its_own(const LiveJob& live, Index task, Time now) {
  static const std::map<Hold, std::string_view> holders{
      {Hold::user, "a user"}, {Hold::operators, "an operator"}, {Hold::system, "a system"}};
  static const std::map<Dependency::On, std::string_view> events{{Dependency::On::start, "start"},
                                                                 {Dependency::On::success, "succeed"},
                                                                 {Dependency::On::failure, "fail"},
                                                                 {Dependency::On::end, "end"},
                                                                 {Dependency::On::same_task, "finish the same task"}};
  const Job& job = live.job;
  Names reasons;
  if (job.parked.contains(task))
    reasons.push_back(fmt::format("it is in an error state: {}; qmod -cj clears that", job.remark));
  for (const auto& [hold, holder] : holders) {
    if (job.has_hold(hold, task)) reasons.push_back(fmt::format("it has {} hold; qrls releases that", holder));
  }
  Names awaited;
  for (const Dependency& dependency : live.unmet)
    awaited.push_back(fmt::format("job {} to {}", number(dependency.job), events.at(dependency.on)));
  if (!awaited.empty()) reasons.push_back("it waits for " + list_some(awaited));
  if (job.awaited > 0)
    reasons.push_back(fmt::format("it waits for {} that must go with it", counted_noun(job.awaited, "more job")));
  if (job.earliest_start() > now) {
    const auto left = in_seconds(std::chrono::ceil<Seconds>(job.earliest_start() - now));
    reasons.push_back(fmt::format(
        "{} in {}", job.retry_at > now ? "its last start failed, and it is tried again" : "its start time comes",
        print_duration(left)));
  }
  if (job.is_throttled()) {
    reasons.push_back(fmt::format("at most {} of its tasks may run at once", *job.outline.max_running));
  }
  return reasons;
}

}  // namespace

Names waiting_reasons(Command& command, const Job& job, std::optional<Index> task) {
  Backend& backend = command.backend;
  const Time now = command.now;
  const LiveJob& live = backend.state().jobs.at(job.id);
  const Index chosen = task.value_or(live.ready.empty() ? job.waiting.front() : live.ready.front());
  if (!live.ready.contains(chosen)) {
    if (Names own = reasons_of_its_own(live, chosen, now); !own.empty()) return own;
  }
  if (!backend.stoppage().empty()) return {backend.stoppage()};
  if (!backend.state().site.scheduling)
    return {"scheduling is switched off; qmgr -c 'set server scheduling = true' starts it"};
  if (const Queue* queue = find_named(backend.state().site.queues, job.demand->queue);
      queue != nullptr && queue->routes.value_or(false)) {
    return {fmt::format("it is in routing queue {}, {}", queue->name,
                        queue->started.value_or(false) ? "whose destinations are full" : "which is stopped")};
  }
  static ClassAnswers known;
  return known.of(command, live, [&] { return demand_reasons(backend, *job.demand, live.ready_since, now); });
}

}  // namespace oneq
