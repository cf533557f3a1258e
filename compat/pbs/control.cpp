#include <csignal>

#include "compat/batches.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/ids.hpp"
#include "compat/submitting.hpp"
#include "parsers/requests.hpp"

namespace oneq::pbs {
namespace {

using Kind = Refusal::Kind;

/// Those of a target's tasks that `-t` leaves.
IndexSet chosen_tasks(const Target& target, const Options& options) {
  const std::optional<std::string> ranges = options.value("t");
  if (!ranges) return target.tasks();
  if (!target.job->outline.array) refuse("-t is for arrays, and job {} is not one", number(target.job->id));
  IndexSet tasks = target.tasks() & target.job->outline.array->tasks_among(parse_array(*ranges).array);
  if (tasks.empty()) refuse("job {} has none of the tasks {}", number(target.job->id), *ranges);
  return tasks;
}

IndexSet running_tasks(const Target& target) {
  IndexSet tasks = target.tasks() & target.job->running;
  if (tasks.empty()) refuse(Kind::wrong_state, "job {} is not running", number(target.job->id));
  return tasks;
}

/// The demand with its pieces on the hosts of `qrun -H`.
Demand on_hosts(const State& state, Demand demand, const std::string& hosts) {
  Condition any{.kind = Condition::Kind::any};
  for (const std::string& part : split(hosts, "+,()")) {
    const std::string host = part.substr(0, part.find_first_of(":/"));
    if (state.find_machine(host) == nullptr) refuse("there is no node {}", host);
    any.operands.push_back({.kind = Condition::Kind::host, .name = host});
  }
  for (Chunk& chunk : demand.request.chunks) chunk.where = {.operands = {any}};
  return demand;
}

}  // namespace

void qdel(Command& command, const Options& options) {
  const bool force = options.has("p") || options.value("W") == "force";
  if (options.has("p")) command.require_operator();
  std::optional<Seconds> grace;
  if (const auto delay = options.value("W"); delay && *delay != "force") grace = Seconds{parse_count(*delay)};
  const std::string by = command.who() + (options.has("m") ? ": " + *options.value("m") : "");
  const auto cancel = [&](JobId id, IndexSet tasks) {
    command.backend.apply(event::Cancel{id, std::move(tasks), by, force, grace});
  };

  if (options.operands.size() == 1 && lower(options.operands[0]) == "all") {
    std::optional<ArraySpec> range;
    if (const auto text = options.value("t")) range = parse_array(*text).array;
    return change_each_job(command, [&](const Job& job) {
      if (job.demand->owner != command.caller.name && !command.is_operator()) return;
      if (range && !job.outline.array) return;
      IndexSet tasks = range ? job.unfinished_among(job.outline.array->tasks_among(*range)) : job.tasks();
      if (!tasks.empty()) cancel(job.id, std::move(tasks));
    });
  }
  Options live = options;
  if (options.has("x")) {
    std::erase_if(live.operands, [&](const std::string& operand) {
      bool is_live = false;
      reporting(command, [&] {
        const Target target = find_target(command, operand);
        command.require_control_of(*target.job);
        is_live = !target.job->ended;
        if (!is_live) command.backend.store().forget(target.job->id);
      });
      return !is_live;
    });
    if (live.operands.empty() && !options.operands.empty()) return;
  }
  TaskBatch batch(command.state(), cancel);
  for_each_target(command, live,
                  [&](const Target& target) { batch.add(*target.job, chosen_tasks(target, options), !target.task); });
  batch.finish();
}

void qhold(Command& command, const Options& options) {
  const std::string letters = options.value("h").value_or("u");
  flag::check_letters(letters, "uosn");
  const bool on = command.call.command == "qhold";
  std::vector<Hold> holds;
  for (const auto& [letter, hold] : {std::pair('u', Hold::user), {'o', Hold::operators}, {'s', Hold::system}}) {
    if (contains(letters, letter)) holds.push_back(hold);
  }
  for (const Hold hold : holds) command.require_right_to(hold);
  TaskBatch batch(command.state(), [&](JobId id, const IndexSet& tasks) {
    for (const Hold hold : holds) command.backend.apply(event::SetHold{id, tasks, hold, on});
    // Dependencies show as a system hold, and releasing that is how an administrator drops them.
    const Job& job = *command.state().find_job(id);
    if (on || !contains(holds, Hold::system) || !awaits_jobs(command.state(), job)) return;
    Proposal freed = proposal_of(command.backend, job);
    freed.dependencies.clear();
    freed.awaited = 0;
    amend(command, std::move(freed));
  });
  for_each_target(command, options,
                  [&](const Target& target) { batch.add(*target.job, chosen_tasks(target, options), !target.task); });
  batch.finish();
}

void qorder(Command& command, const Options& options) {
  if (options.operands.size() != 2) refuse(Kind::usage, "two jobs must be named");
  std::vector<JobId> ids;
  for_each_target(command, options, [&](const Target& target) {
    if (target.job->waiting.empty()) refuse(Kind::wrong_state, "job {} is running", number(target.job->id));
    ids.push_back(target.job->id);
  });
  if (ids.size() == 2) command.backend.apply(event::SwapOrder{ids[0], ids[1]});
}

void qrerun(Command& command, const Options& options) {
  if (options.has("f")) command.require_operator();
  for_each_target(command, options, [&](const Target& target) {
    const Outline& outline = target.job->outline;
    if (outline.interactive || (!outline.rerunnable.value_or(false) && !options.has("f"))) {
      refuse(Kind::wrong_state, "job {} is not rerunnable", number(target.job->id));
    }
    command.backend.apply(event::Requeue{target.job->id, running_tasks(target)});
  });
}

void qrun(Command& command, const Options& options) {
  command.require_operator();
  for_each_target(command, options, [&](const Target& target) {
    const Job& job = *target.job;
    const IndexSet tasks = target.tasks() & job.waiting;
    if (tasks.empty() || task_state(command.state(), job, tasks.front(), command.now) == TaskState::held) {
      refuse(Kind::wrong_state, "job {} is not queued", number(job.id));
    }
    const Demand demand = options.has("H") ? on_hosts(command.state(), *job.demand, *options.value("H")) : *job.demand;
    std::optional<Allocation> allocation =
        command.backend.scheduler().allocate(demand, {}, command.now, Conditions::forced);
    if (!allocation)
      refuse(Kind::impossible, "Resource temporarily unavailable: the nodes have no room for job {}", number(job.id));
    command.backend.apply(event::Start{job.id, tasks.front(), std::move(*allocation)});
  });
}

void qsig(Command& command, const Options& options) {
  const std::string name = lower(options.value("s").value_or("TERM"));
  const bool suspends = name == "suspend" || name == "resume";
  if (suspends) command.require_operator();
  const int signal = suspends || name == "signull" ? 0 : parse_signal(name);
  for_each_target(command, options, [&](const Target& target) {
    const JobId id = target.job->id;
    command.backend.apply(suspends ? Event(event::Suspend{id, running_tasks(target), name == "suspend"})
                                   : Event(event::Signal{id, running_tasks(target), signal}));
  });
}

void switch_queues(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Kind::usage, "no queue is named");
  command.require_operator();
  const std::string& name = command.call.command;
  const auto attribute = name == "qstart" || name == "qstop" ? &Queue::started : &Queue::enabled;
  command.change_site([&](Site& site) {
    for (const std::string& destination : options.operands) {
      reporting(command, [&] {
        const std::string given = queue_in_destination(site, destination);
        for (Queue& queue : site.queues) {
          if (given.empty() || &queue == &queue_named(site, given))
            queue.*attribute = name == "qstart" || name == "qenable";
        }
      });
    }
  });
}

void qterm(Command& command, const Options& options) {
  command.require_operator();
  for (const std::string& server : options.operands) queue_in_destination(command.site(), "@" + server);
  const std::string type = options.value("t").value_or("quick");
  if (type != "quick" && type != "delay" && type != "immediate")
    refuse(Kind::usage, "\"{}\" is not quick, delay or immediate", type);
  std::vector<JobId> running;
  for (const auto& [key, run] : command.state().runs) {
    if (type != "quick" && (running.empty() || running.back() != key.job)) running.push_back(key.job);
  }
  for (const JobId id : running) {
    const Job& job = *command.state().find_job(id);
    if (job.outline.rerunnable.value_or(false)) {
      command.backend.apply(event::Requeue{id, job.running});
    } else if (type == "immediate") {
      command.backend.apply(event::Cancel{id, job.running, command.who()});
    }
  }
  command.backend.shut_down();
}

}  // namespace oneq::pbs
