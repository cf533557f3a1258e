#include "compat/jobs.hpp"

#include <charconv>

#include "compat/hosts.hpp"
#include "encoding/encoding.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

using Next = Command::Next;

bool is_sound(const ArraySpec& array) {
  const auto backwards = [](const IndexRange& range) { return range.first > range.last; };
  return array.step > 0 && !array.tasks.empty() && std::ranges::none_of(array.tasks.ranges, backwards) &&
         IndexSet::from(array.tasks.ranges) == array.tasks && array.tasks.size() <= max_array_tasks &&
         array.first + std::uint64_t{array.tasks.back()} * array.step < unbounded;
}

void check(const Description& description) {
  constexpr std::size_t longest_name = 512;
  if (description.name.empty() || description.name.size() > longest_name) {
    refuse("a job's name has 1 to {} characters", longest_name);
  }
  // These end up in listings, accounting files and mail headers, one to a line.
  for (const std::string* text : {&description.name, &description.account, &description.project, &description.queue,
                                  &description.mail_users, &description.output, &description.error}) {
    if (has_control_characters(*text))
      refuse("a job's name, account, paths and addresses cannot hold control characters");
  }
  for (const Settings* resources : {&description.resources, &description.soft_resources}) {
    for (const auto& [name, text] : *resources) {
      if (has_control_characters(name + text)) refuse("a resource request cannot hold control characters");
    }
  }
  if (description.array && !is_sound(*description.array)) refuse("the array's range is malformed");
  if (description.array && description.interactive) refuse("an interactive job cannot be an array");
  if (std::abs(std::int64_t{description.priority}) > 1024 || description.max_running == 0U)
    refuse("a number is out of range");
}

void check_submitter(const Command& command) {
  if (command.remote_host.empty()) return;
  if (command.caller.uid == 0 && !root_may_submit_from(command.site(), command.remote_host)) {
    refuse(Refusal::Kind::forbidden,
           "root may submit only on the server's host; a manager can allow more: qmgr -c 'set server acl_roots += "
           "root@{}'",
           command.remote_host);
  }
  if (!command.is_vouched_for) {
    refuse(Refusal::Kind::forbidden, "{0} is no submit host; a manager can make it one: oneq nodes trust {0} submit",
           command.remote_host);
  }
}

std::vector<Job> finished_parents(Backend& backend, const std::vector<Dependency>& dependencies) {
  std::vector<Job> parents;
  for (const Dependency& dependency : dependencies) {
    if (backend.state().jobs.contains(dependency.job)) continue;
    if (std::optional<Job> parent = backend.store().job(dependency.job)) parents.push_back(std::move(*parent));
  }
  return parents;
}

}  // namespace

std::shared_ptr<const Job> find_job(Backend& backend, JobId id) {
  if (const Job* live = backend.state().find_job(id)) return {std::shared_ptr<void>(), live};
  std::optional<Job> past = backend.store().job(id);
  return past ? std::make_shared<const Job>(std::move(*past)) : nullptr;
}

std::optional<JobId> job_number(std::string_view text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return JobId{value};
}

bool awaits_jobs(const State& state, const Job& job) {
  if (job.awaited > 0) return true;
  const LiveJob* live = job.dependencies.empty() ? nullptr : find_in(state.jobs, job.id);
  return live != nullptr && std::ranges::any_of(live->unmet, [](const auto& entry) {
           return entry.second.on != Dependency::On::same_task;
         });
}

TaskState task_state(const State& state, const Job& job, Index task, Time now) {
  if (job.running.contains(task)) {
    const Run& run = *state.find_run(job.id, task);
    if (run.sequel) return TaskState::stopping;
    return run.suspended() ? TaskState::suspended : TaskState::running;
  }
  if (!job.waiting.contains(task)) return TaskState::finished;
  if (job.parked.contains(task)) return TaskState::parked;
  const auto holds_task = [&](const auto& hold) { return hold.second.contains(task); };
  if (std::ranges::any_of(job.holds, holds_task) || awaits_jobs(state, job)) return TaskState::held;
  return job.description.not_before > now ? TaskState::deferred : TaskState::queued;
}

std::map<Index, Run> latest_runs(Backend& backend, const Job& job, const IndexSet& tasks) {
  std::map<Index, Run> runs;
  if (job.tasks_started == 0 || tasks.empty()) return runs;
  if (!(tasks - job.running).empty()) {
    for (Run& run : backend.store().past_runs(job.id, {tasks.front(), tasks.back()}))
      runs[run.key.task] = std::move(run);
  }
  for (const Index task : (tasks & job.running).elements()) runs[task] = *backend.state().find_run(job.id, task);
  return runs;
}

void for_each_job(Command& command, std::optional<Time> finished_since,
                  std::function<void(Command&, const Job&)> visit) {
  constexpr int jobs_in_a_slice = 2000;
  // Jobs are chosen now, so that one which finishes during the listing is neither missed nor shown twice.
  std::vector<JobId> ids =
      finished_since ? command.backend.store().finished_since(*finished_since) : std::vector<JobId>{};
  const auto finished = std::ssize(ids);
  for (const auto& [id, live] : command.state().jobs) ids.push_back(id);
  std::inplace_merge(ids.begin(), ids.begin() + finished, ids.end());
  command.then([ids = std::move(ids), next = std::size_t{0}, visit = std::move(visit),
                with_finished = finished_since.has_value()](Command& listing) mutable {
    const State& state = listing.state();
    auto following = state.jobs.end();
    for (int seen = 0; next < ids.size(); ++seen) {
      if (seen == jobs_in_a_slice || listing.has_printed_a_slice()) return Next::again;
      const JobId id = ids[next++];
      // Stepping is several times quicker than looking up, and is safe while nothing changes.
      const auto live = following != state.jobs.end() && following->first == id ? following : state.jobs.find(id);
      const std::uint64_t changes = state.changes;
      const std::shared_ptr<const Job> past =
          live == state.jobs.end() && with_finished ? find_job(listing.backend, id) : nullptr;
      const Job* job = live != state.jobs.end() ? &live->second.job : past.get();
      following = live != state.jobs.end() ? std::next(live) : live;
      if (job != nullptr && listing.may_see(*job)) visit(listing, *job);
      if (state.changes != changes) following = state.jobs.end();
    }
    return Next::done;
  });
}

const Queue* find_queue(const Site& site, std::string_view name) {
  if (const Queue* queue = find_named(site.queues, name)) return queue;
  const bool usual = std::ranges::count(dialects, name, &DialectFacts::first_queue) > 0;
  return usual ? find_named(site.queues, site.first_queue) : nullptr;
}

std::string queue_of(const Job& job, const Run* run) {
  return run != nullptr && job.demand.queue.empty() ? run->allocation.shares.front().queue : job.demand.queue;
}

std::optional<JobId> submitted_before(Command& command) {
  if (!command.call.submission) refuse(Refusal::Kind::usage, "the submission is missing");
  check_submitter(command);
  const Submission& submission = *command.call.submission;
  if (!submission.is_retry || submission.key.empty()) return std::nullopt;
  if (submission.accepted) {
    const std::shared_ptr<const Job> job = find_job(command.backend, *submission.accepted);
    if (job && job->submission_key != submission.key)
      refuse("job {} is not the one that was submitted", number(job->id));
    return submission.accepted;
  }
  // A command retries for a minute at most; the count guards against a clock that has been stepped.
  constexpr std::uint64_t at_least = 1000;
  const std::uint64_t newest = command.state().next_job - 1;
  for (std::uint64_t id = newest; id > 0; --id) {
    const std::shared_ptr<const Job> job = find_job(command.backend, JobId{id});
    if (job && job->submission_key == submission.key) return job->id;
    if (newest - id > at_least && (!job || job->submitted < command.now - std::chrono::minutes{5})) break;
  }
  return std::nullopt;
}

Demand demand_of(const Account& owner, const Description& description) {
  if (!description.group.empty() && !owner.groups.contains(description.group)) {
    refuse(Refusal::Kind::forbidden, "{} is not in group {}", owner.name, description.group);
  }
  return {.priority = description.priority,
          .owner = owner.name,
          .group = description.group.empty() ? owner.primary_group() : description.group,
          .project = description.project,
          .account = description.account};
}

JobId admit(Command& command, Job job, const Submission& submission) {
  check(job.description);
  const JobId id{command.state().next_job};
  job.script = command.backend.store().put_blob(submission.script);
  job.environment = command.backend.store().put_blob(encode(submission.environment));
  job.submission_key = submission.key;
  check_submitter(command);
  job.submit_host = command.host();
  job.submit_agent = lower(command.remote_host);
  if (command.site().listen.empty()) job.description.folders.clear();
  std::vector<Job> parents = finished_parents(command.backend, job.dependencies);
  command.backend.apply(event::Submit{std::move(job), std::move(parents)});
  return id;
}

void amend(Command& command, const Job& job) {
  check(job.description);
  command.backend.apply(event::Amend{job.id, job.description, job.demand, job.environment, job.dependencies,
                                     job.awaited, finished_parents(command.backend, job.dependencies)});
}

Settings environment_of(Backend& backend, const Job& job) {
  return decode<Settings>(backend.store().blob(job.environment));
}

Job altered(Command& command, const Job& job, const std::vector<Option>& flags) {
  if (!flags.empty() && (job.description.dialect == Dialect::sge) != (command.dialect == Dialect::sge)) {
    refuse("job {} was written for {}; alter it with ONEQ_DIALECT={}", number(job.id),
           facts(job.description.dialect).name, facts(job.description.dialect).name);
  }
  Draft draft{.job = job.description,
              .altering = true,
              .folder = command.call.folder,
              .now = command.now,
              .utc_offset = command.call.utc_offset};
  for (const Option& option : flags) {
    // An operator may move a job about, but only its owner and the managers may change what it does.
    const bool harmless =
        contains(std::array{"l", "p", "a", "q", "A", "r", "pe", "masterq", "soft", "hard", "tc", "R", "js", "dl", "ar"},
                 option.name);
    if (!harmless && !command.may_see_secrets_of(job)) command.require_manager();
    if (option.name == "v") draft.own_environment = command.environment();
    apply_job_flag(draft, option);
  }
  for (const std::string& line : draft.advice) command.advise(line);
  Job changed = job;
  changed.description = std::move(draft.job);
  if (changed.description.priority != job.description.priority) changed.demand.priority = changed.description.priority;
  changed.demand.project = changed.description.project;
  changed.demand.account = changed.description.account;
  if (changed.description.group != job.description.group) {
    changed.demand.group = demand_of(find_account(job.demand.owner).value_or(Account{}), changed.description).group;
  }
  if (!draft.variables.empty()) {
    draft.variables.merge(environment_of(command.backend, job));
    changed.environment = command.backend.store().put_blob(encode(draft.variables));
  }
  return changed;
}

void give_terminal(const Command& command, Description& description) {
  const Terminal size = command.call.terminal.value_or(Terminal{24, 80});
  description.extras[std::string(extra::terminal)] = fmt::format("{}x{}", size.rows, size.columns);
}

void attach_to_job(Command& command, JobId id, std::function<void(Command&)> on_start, Command::OnClosed on_closed) {
  const std::shared_ptr<const Job> known = find_job(command.backend, id);
  if (known && !command.may_see_secrets_of(*known)) command.require_manager();
  command.watched = command.tied_job = id;
  command.channels[number(id)] = std::move(on_closed);
  command.then([id, on_start = std::move(on_start)](Command& waiting) {
    const Job* job = waiting.state().find_job(id);
    if (job == nullptr) return Next::done;
    if (job->running.empty()) return Next::wait;
    if (!waiting.call.submission.value().accepted) on_start(waiting);
    const Run& run = *waiting.state().find_run(id, 0);
    waiting.openings.push_back({number(id), run.key, run.agent(), Attach{run.key, number(id)}});
    waiting.replies.emplace_back(Accepted{id});
    waiting.replies.emplace_back(Attached{job->description.extras.contains(extra::terminal)});
    return Next::done;
  });
  // The job's record is final by the time the command returns.
  command.then([id](Command& waiting) {
    if (waiting.state().jobs.contains(id)) return Next::wait;
    if (waiting.channels.empty()) return Next::done;
    const std::vector<Run> runs = waiting.backend.store().past_runs(id, {0, 0});
    if (runs.empty()) refuse(Refusal::Kind::wrong_state, "job {} ended before it started", number(id));
    waiting.close_channel({number(id), runs.back().outcome});
    return Next::done;
  });
}

const Run& own_run(Command& command, JobId id, Index task) {
  const Run* run = command.state().find_run(id, task);
  if (run == nullptr) refuse(Refusal::Kind::unknown_job, "job {} is not running", number(id));
  if (command.state().find_job(id)->demand.owner != command.caller.name) {
    refuse(Refusal::Kind::forbidden, "job {} is not {}'s", number(id), command.caller.name);
  }
  return *run;
}

int shell_status(const Outcome& outcome) {
  return StatusCodes{.not_started = 1, .prologue_failed = 1, .lost = 1}.status(outcome);
}

}  // namespace oneq
