#include "compat/submitting.hpp"

#include "compat/hosts.hpp"
#include "encoding/encoding.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

using Next = Command::Next;

bool is_sound(const ArraySpec& array) {
  const auto backwards = [](const IndexRange& range) { return range.first > range.last; };
  return array.step > 0 && !array.tasks.empty() && std::ranges::none_of(array.tasks.ranges, backwards) &&
         IndexSet::from({array.tasks.ranges.begin(), array.tasks.ranges.end()}) == array.tasks &&
         array.tasks.size() <= max_array_tasks &&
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
    if (backend.state().find_job(dependency.job) != nullptr) continue;
    if (const std::shared_ptr<const Job> parent = backend.store().job(dependency.job)) parents.push_back(*parent);
  }
  return parents;
}

}  // namespace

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

JobId admit(Command& command, Proposal job, const Submission& submission) {
  check(job.description);
  check_submitter(command);
  Store& store = command.backend.store();
  const JobId id{command.state().next_job};
  job.environment = store.put_blob(encode(submission.environment));
  if (command.site().listen.empty()) job.description.folders.clear();
  std::vector<Job> parents = finished_parents(command.backend, job.dependencies);
  command.backend.apply(event::Submit{std::move(job), store.put_blob(submission.script), submission.key, command.host(),
                                      lower(command.remote_host), std::move(parents)});
  return id;
}

bool names_a_program(std::string_view resources) {
  const std::string text = lower(resources);
  return text.find("prologue") != std::string::npos || text.find("epilogue") != std::string::npos;
}

Proposal proposal_of(Backend& backend, const Job& job) {
  return {description_of(backend, job), *job.demand, job.environment, job.dependencies, job.awaited, job.id};
}

void alter(Command& command, Proposal& job, const std::vector<Option>& flags) {
  const Job& before = *command.state().find_job(job.id);
  const DialectFacts& written_for = facts(job.description.dialect);
  if (!flags.empty() && (written_for.dialect == Dialect::sge) != (command.dialect == Dialect::sge))
    refuse("job {0} was written for {1}; alter it with ONEQ_DIALECT={1}", number(job.id), written_for.name);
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
    if (!harmless && !command.may_see_secrets_of(before)) command.require_manager();
    if (option.name == "v") draft.own_environment = command.environment();
    apply_job_flag(draft, option);
  }
  for (const std::string& line : draft.advice) command.advise(line);
  if (draft.job.priority != job.description.priority) job.demand.priority = draft.job.priority;
  if (draft.job.group != job.description.group)
    job.demand.group = demand_of(find_account(job.demand.owner).value_or(Account{}), draft.job).group;
  job.demand.project = draft.job.project;
  job.demand.account = draft.job.account;
  const auto is_new_program = [&](const auto& entry) {
    return names_a_program(entry.first) && setting_or(job.description.resources, entry.first) != entry.second;
  };
  if (std::ranges::any_of(draft.job.resources, is_new_program) && !command.may_see_secrets_of(before))
    command.require_manager();
  job.description = std::move(draft.job);
  if (draft.variables.empty()) return;
  Settings kept = environment_of(command.backend, before);
  // Grid Engine's -v replaces the list, all but its record of where the job came from.
  if (command.dialect == Dialect::sge && std::ranges::count(flags, "v", &Option::name) > 0)
    std::erase_if(kept, [](const auto& entry) { return !entry.first.starts_with("SGE_O_"); });
  draft.variables.merge(kept);
  job.environment = command.backend.store().put_blob(encode(draft.variables));
}

void amend(Command& command, Proposal job) {
  check(job.description);
  std::vector<Job> parents = finished_parents(command.backend, job.dependencies);
  command.backend.apply(event::Amend{std::move(job), std::move(parents)});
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
    waiting.replies.emplace_back(Attached{description_of(waiting.backend, *job).extras.contains(extra::terminal)});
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

}  // namespace oneq
