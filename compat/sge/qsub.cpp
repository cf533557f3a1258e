#include "compat/hosts.hpp"
#include "compat/launching.hpp"
#include "compat/reasons.hpp"
#include "compat/reserving.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/configuration.hpp"
#include "compat/sge/extras.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

using Kind = Refusal::Kind;
using Next = Command::Next;

bool is_on(const Description& description, std::string_view key) { return setting_or(description.extras, key) == "y"; }

void check_owner(const Command& command) {
  const Site& site = command.site();
  if (command.remote_host.empty() && !is_listed_host(command.state(), submit_hosts, site.server_name))
    refuse(Kind::forbidden, "host \"{}\" is no submit host", site.server_name);
  if (command.caller.uid < parse_count(configured(site, "min_uid")) ||
      command.caller.gid < parse_count(configured(site, "min_gid"))) {
    refuse(Kind::forbidden, "job rejected: your user or group id is below the cluster's min_uid or min_gid");
  }
  const std::string enforced = lower(configured(site, "enforce_user"));
  if (enforced != "auto" && parse_boolean(enforced) && find_named(site.users, command.caller.name) == nullptr) {
    refuse(Kind::forbidden, "job rejected: user {} is not known to the cluster (qconf -auser)", command.caller.name);
  }
  for (const auto& [key, own_only] : {std::pair("max_jobs", false), {"max_u_jobs", true}}) {
    const std::uint32_t most = parse_count(configured(site, key));
    const auto counts = [&, own = own_only](const auto& /*queue*/, const std::string& user, const auto&... /*others*/) {
      return !own || user == command.caller.name;
    };
    if (most > 0 && command.state().tally.sum(counts).jobs >= most)
      refuse(Kind::queue_full, "job rejected: only {} jobs are allowed ({})", most, key);
  }
}

void settle_project(const Site& site, Job& job) {
  std::string& name = job.description.project;
  if (name.empty()) {
    const UserRecord* user = find_named(site.users, job.demand.owner);
    name =
        user != nullptr ? setting_or(user->options, "default_project") : configured(site, "auto_user_default_project");
    if (upper(name) == "NONE") name.clear();
  }
  job.demand.project = name;
  const Project* project = find_named(site.projects, name);
  if (name.empty() && parse_boolean(configured(site, "enforce_project")))
    refuse("job rejected: no project assigned to job");
  if (!name.empty() && project == nullptr) refuse("job rejected: project \"{}\" does not exist", name);
  if (project != nullptr && !admits(site, project->access, job.demand))
    refuse(Kind::forbidden, "job rejected: no access to project \"{}\" for user \"{}\"", name, job.demand.owner);
}

void find_dependencies(const Command& command, Job& job) {
  job.dependencies.clear();
  for (const auto& [key, on] :
       {std::pair(extra::hold_jobs, Dependency::On::end), {extra::hold_tasks, Dependency::On::same_task}}) {
    std::set<JobId> seen{job.id};
    for (const std::string& word : split(setting_or(job.description.extras, key), ", ")) {
      if (job.id != JobId{} && job_number(word) == job.id)
        refuse("denied: job \"{}\" may not be its own jobnet predecessor", word);
      for (const Selection& parent : select_jobs(command, word, {job.demand.owner})) {
        const auto& own = job.description.array;
        const auto& theirs = command.state().find_job(parent.job)->description.array;
        if (on == Dependency::On::same_task &&
            !(own && theirs && own->first == theirs->first &&
              own->index_of(own->tasks.back()) + own->step > theirs->index_of(theirs->tasks.back()) &&
              theirs->index_of(theirs->tasks.back()) + theirs->step > own->index_of(own->tasks.back()))) {
          refuse("-hold_jid_ad needs two arrays with the same range of tasks");
        }
        if (seen.insert(parent.job).second) job.dependencies.push_back({on, parent.job});
      }
    }
  }
}

/// What of a job's flags counts in the order of the queue.
void set_standing(Command& command, Job& job) {
  const Settings& extras = job.description.extras;
  Demand& demand = job.demand;
  demand.account = job.description.account;
  demand.asks_for_protection = is_on(job.description, extra::reserve);
  demand.share = parse_count(setting_or(extras, extra::share, "0"));
  const std::string reservation = setting_or(extras, extra::reservation);
  demand.reservation = reservation == "0" ? "" : reservation;
  check_reservation(command, demand);
  const std::string* deadline = find_in(extras, extra::deadline);
  if (deadline == nullptr) return;
  if (command.is_operator() || in_user_set(command.site(), "deadlineusers", demand)) {
    demand.deadline = parse_date_time(*deadline, command.now, command.call.utc_offset);
  } else {
    command.advise("-dl counts only for operators and the userset deadlineusers");
  }
}

void interpret(Command& command, Job& job) {
  const Site& site = command.site();
  Description& description = job.description;
  settle_project(site, job);
  normalise_resources(site, description.resources);
  normalise_resources(site, description.soft_resources);
  job.demand.request = make_request(command.layout(), description);
  set_standing(command, job);
  const std::string host = setting_or(description.resources, "hostname", "*");
  if (host.find_first_of("*?[|&!(@") == std::string::npos && command.state().find_machine(host) == nullptr &&
      !is_listed_host(command.state(), "admin", host)) {
    refuse("can't resolve hostname \"{}\"", host);
  }
  if (!description.array && description.max_running) refuse("-tc is for arrays, and there is no -t");
  if (!description.array) return;
  const std::uint32_t most_tasks = parse_count(configured(site, "max_aj_tasks"));
  if (most_tasks > 0 && description.array->tasks.size() > most_tasks)
    refuse("job rejected: You try to submit a job with more than {} tasks", most_tasks);
  if (const std::uint32_t most = parse_count(configured(site, "max_aj_instances")); most > 0) {
    description.max_running = std::min(most, description.max_running.value_or(most));
  }
}

/// Acts on `-w`. False if the job is only to be checked.
bool validate(Command& command, const Job& job, const std::string& level) {
  if (level == "n" && !command.call.wants_advice) return true;
  std::optional<std::string> reason = impossibility(command.backend, job.demand);
  if (!reason && level == "p" &&
      !command.backend.scheduler().allocate(job.demand, command.now, command.now, Conditions::present)) {
    reason = join(demand_reasons(command.backend, job.demand, command.now, command.now), "\n");
  }
  if (level == "v" || level == "p") {
    reason ? command.out("{}\nverification: no suitable queues\n", *reason)
           : command.out("verification: found suitable queue(s)\n");
    command.status = reason ? 1 : 0;
    return false;
  }
  if (reason && level == "e") refuse(Kind::impossible, "error: no suitable queues: {}", *reason);
  if (reason && level == "w") command.err("warning: no suitable queues: {}\n", *reason);
  if (reason && level == "n") command.advise("as the cluster is now, this job can never start: " + *reason);
  return true;
}

std::optional<JobId> submit(Command& command, const Submission& submission) {
  check_owner(command);
  Job job{.description = submission.description, .demand = demand_of(command.caller, submission.description)};
  Description& description = job.description;
  if (description.priority > 0) command.require_operator();

  const bool for_a_person = description.is_command && description.script_name.empty();
  if (description.interactive &&
      parse_boolean(setting_or(description.extras, extra::pseudo_terminal, for_a_person ? "y" : "n")))
    give_terminal(command, description);
  interpret(command, job);
  find_dependencies(command, job);
  if (job.demand.request.immediate && (description.hold || !job.dependencies.empty()))
    refuse("an immediate job (-now y) cannot be held");
  if (is_on(description, extra::verify)) return print_job_details(command, job), std::nullopt;
  if (!validate(command, job, setting_or(description.extras, extra::validation, "n"))) return std::nullopt;
  return admit(command, std::move(job), submission);
}

void announce(Command& command, JobId id, const Description& description) {
  std::string name = std::to_string(number(id));
  if (const auto& array = description.array)
    name += fmt::format(".{}-{}:{}", array->first, array->index_of(array->tasks.back()), array->step);
  if (is_on(description, extra::terse)) return command.out("{}\n", name);
  command.out("Your job{} {} (\"{}\") has been submitted\n", description.array ? "-array" : "", name, description.name);
}

/// Gives the scheduler one turn, and deletes the job if that did not start it.
void insist_on_start(Command& command, JobId id) {
  command.then([id, waited = false](Command& waiting) mutable {
    const Job* job = waiting.state().find_job(id);
    if (!std::exchange(waited, true)) return Next::again;
    if (job == nullptr || job->tasks_started > 0) return Next::done;
    const std::string reason = join(waiting_reasons(waiting.backend, *job, {}, waiting.now), "; ");
    waiting.backend.apply(event::Cancel{id, job->tasks(), waiting.who()});
    refuse(Kind::impossible, "Your \"{}\" request could not be scheduled, try again later: {}", waiting.call.command,
           reason);
  });
}

void report_end(Command& command, const Job& job, Index task, const Run* run) {
  const std::string name =
      job.is_array() ? fmt::format("{}.{}", number(job.id), job.index_of(task)) : std::to_string(number(job.id));
  if (run != nullptr && run->succeeded()) return command.out("Job {} exited with exit code 0.\n", name);
  const Outcome outcome = run != nullptr && run->sequel != Sequel::requeue ? run->outcome : Outcome{};
  if (outcome.signal != 0) {
    command.err("Job {} exited because of signal {}\n", name, signal_name(outcome.signal));
  } else if (outcome.exit_code != 0) {
    command.err("Job {} exited with exit code {}.\n", name, outcome.exit_code);
  } else {
    command.err("Unable to run job {}: {}\n", name, outcome.message.empty() ? job.remark : outcome.message);
  }
  if (command.status == 0) command.status = std::max(outcome.exit_code, 1);
}

void synchronise(Command& command, JobId id) {
  command.replies.emplace_back(Accepted{id});
  command.watched = id;
  command.then([id](Command& waiting) {
    const std::shared_ptr<const Job> job = find_job(waiting.backend, id);
    if (!job) refuse("job {} is no longer known", number(id));
    // Tasks in an error state would keep the command waiting for ever.
    if (!job->running.empty() || job->waiting != job->parked) return Next::wait;
    const std::map<Index, Run> runs = latest_runs(waiting.backend, *job, job->tasks());
    for (const Index task : job->tasks().elements()) report_end(waiting, *job, task, find_in(runs, task));
    return Next::done;
  });
}

void take_status(Command& command, const Outcome& outcome) {
  command.status = shell_status(outcome);
  if (!outcome.message.empty()) command.err("error: {}\n", outcome.message);
}

void interact(Command& command, JobId id, const Description& description) {
  const bool verbose = command.call.command == "qlogin" || is_on(description, extra::verbose);
  if (verbose && !command.call.submission.value().accepted)
    command.err("Your job {} (\"{}\") has been submitted\nwaiting for interactive job to be scheduled ...\n",
                number(id), description.name);
  const auto on_start = [verbose, id](Command& started) {
    if (verbose) started.err("Your interactive job {} has been successfully scheduled.\n", number(id));
  };
  attach_to_job(command, id, on_start, take_status);
}

const Share& granted_share(const Command& command, const Run& run, const std::string& host) {
  const Machine* machine = command.state().find_machine(host);
  const auto share =
      std::ranges::find(run.allocation.shares, machine != nullptr ? machine->node.id : NodeId{}, &Share::node);
  if (share == run.allocation.shares.end())
    refuse("executing task of job {} failed: host {} was not granted to it", number(run.key.job), host);
  return *share;
}

void limit_tasks(const ParallelEnvironment& environment, const Run& run, const Share& share, StartTask& task) {
  const auto setting = [&](const char* name) { return parse_boolean(setting_or(environment.options, name, "FALSE")); };
  if (!setting("control_slaves"))
    refuse("parallel environment {} has control_slaves FALSE, so qrsh -inherit cannot start tasks in it",
           environment.name);
  std::uint32_t slots = 0;
  for (const Share& each : run.allocation.shares) slots += each.node == share.node ? each.slots.size() : 0;
  if (setting("job_is_first_task") && share.node == run.allocation.shares.front().node) --slots;
  const bool only_one = setting("limit_to_one_qrsh_per_host");
  task.most_on_host = only_one ? std::min(slots, 1U) : slots;
  task.refusal =
      fmt::format("executing task of job {} failed: {} on {}", number(run.key.job),
                  only_one ? "limit_to_one_qrsh_per_host allows one task" : "all of its slots are in use", share.host);
}

/// What `qalter` says of each flag.
void report_alterations(Command& command, const Job& job, const std::vector<Option>& flags) {
  static const Settings subjects{{"A", "account"},
                                 {"a", "start time"},
                                 {"ac", "context"},
                                 {"dc", "context"},
                                 {"sc", "context"},
                                 {"cwd", "working directory"},
                                 {"wd", "working directory"},
                                 {"e", "stderr path list"},
                                 {"o", "stdout path list"},
                                 {"i", "stdin path list"},
                                 {"j", "output merge behaviour"},
                                 {"l", "hard resource list"},
                                 {"m", "mail options"},
                                 {"M", "mail list"},
                                 {"N", "job name"},
                                 {"P", "project"},
                                 {"pe", "parallel environment"},
                                 {"q", "hard queue list"},
                                 {"r", "restart behaviour"},
                                 {"R", "reservation behaviour"},
                                 {"S", "shell list"},
                                 {"v", "environment"},
                                 {"hold_jid", "job id hold list"},
                                 {"tc", "task concurrency"},
                                 {"js", "job share"},
                                 {"masterq", "master hard queue list"}};
  std::string strength = "hard";
  for (const Option& option : flags) {
    if (option.name == "soft" || option.name == "hard") {
      strength = option.name;
    } else if (option.name == "p") {
      command.out("{} sets scheduling priority of job {} to {}\n", command.who(), number(job.id),
                  job.description.priority);
    } else {
      command.out("modified {} of job {}\n",
                  replace_all(setting_or(subjects, option.name, option.name), "hard", strength), number(job.id));
    }
  }
}

/// Unlike `qsub`'s, these flags replace a list.
Job with_flags(Command& command, Job job, const std::vector<Option>& flags) {
  bool soft = false;
  Description& description = job.description;
  for (const Option& option : flags) {
    soft = option.name == "soft" || (soft && option.name != "hard");
    if (option.name == "l") (soft ? description.soft_resources : description.resources).clear();
    if (option.name == "q") description.extras.erase(std::string(soft ? extra::soft_queues : extra::queues));
    if (option.name == "masterq" || option.name.starts_with("hold_jid")) description.extras.erase(option.name);
  }
  return altered(command, job, flags);
}

std::vector<Option> job_options(const Options& options) {
  std::vector<Option> flags = options.given;
  std::erase_if(flags,
                [](const Option& option) { return option.name == "h" || option.name == "u" || option.name == "w"; });
  return flags;
}

}  // namespace

void qsub(Command& command, const Options& /*options*/) {
  std::optional<JobId> id = submitted_before(command);
  const Submission& submission = command.call.submission.value();
  const Description& description = submission.description;
  if (!id) id = submit(command, submission);
  if (!id) return;
  const bool immediate = setting_or(description.extras, extra::immediate, description.interactive ? "y" : "n") == "y";
  if (immediate) insist_on_start(command, *id);
  if (description.interactive) return interact(command, *id, description);
  if (!submission.accepted) {
    command.then([id, immediate](Command& accepted) {
      const Description& job = accepted.call.submission.value().description;
      if (immediate && !is_on(job, extra::terse))
        accepted.out("Your immediate job {} has been successfully scheduled.\n", number(*id));
      return announce(accepted, *id, job), Next::done;
    });
  }
  if (is_on(description, extra::synchronous)) synchronise(command, *id);
}

void qrsh(Command& command, const Options& options) {
  if (command.call.submission) return qsub(command, options);
  if (options.operands.size() < 2) refuse(Kind::usage, "qrsh -inherit needs a host and a command");
  Draft draft{.own_environment = command.environment()};
  const std::optional<JobId> id = job_number(setting_or(draft.own_environment, "JOB_ID"));
  const Job* job = id ? command.state().find_job(*id) : nullptr;
  if (job == nullptr) refuse(Kind::usage, "qrsh -inherit works only inside a running job, which JOB_ID names");
  const auto index =
      static_cast<Index>(number(job_number(setting_or(draft.own_environment, "SGE_TASK_ID")).value_or(JobId{})));
  const IndexSet task_of_job = job->description.array ? job->description.array->tasks_in({index, index}) : job->tasks();
  const Run& run = own_run(command, *id, task_of_job.empty() ? unbounded : task_of_job.front());
  const ParallelEnvironment* environment = find_environment(command.site(), run.allocation.environment);
  if (environment == nullptr) refuse("job {} is not a parallel job; qrsh -inherit needs -pe", number(*id));
  const Share& share = granted_share(command, run, options.operands[0]);

  StartTask task{run.key, program_on(command.state(), run, share.node)};
  limit_tasks(*environment, run, share, task);
  Program& program = task.program;
  localise(command.state(), *job, run, share, program);
  for (const Option& option : options.given) {
    if (option.name == "v") flag::variables(draft, option.values);
  }
  program.variables.merge(draft.variables);
  if (options.has("V")) program.variables.merge(draft.own_environment);
  program.words.assign(options.operands.begin() + 1, options.operands.end());
  program.via = options.has("noshell") ? Program::Via::exec : Program::Via::shell;
  if (options.has("cwd")) program.folder = command.call.folder;
  program.closes_input = options.has("nostdin");
  if (options.has("verbose")) command.err("starting a task of job {} on {}\n", number(*id), share.host);
  if (!program.closes_input) command.replies.emplace_back(Attached{});
  command.start_task(std::move(task), share.agent, take_status);
  command.await_channels();
}

void qalter(Command& command, const Options& options) {
  if (options.has("v")) command.environment();
  const std::vector<Option> flags = job_options(options);
  if (options.given.empty() && !options.separated)
    refuse(Kind::usage, "no option is given, so there is nothing to alter");
  // What follows "--" is the script's new arguments.
  Options jobs = options;
  jobs.operands.resize(options.separated.value_or(options.operands.size()));
  const Names arguments(options.operands.begin() + std::ssize(jobs.operands), options.operands.end());
  for_each_selected(command, jobs, [&](const Job& before, const Selection& selection) {
    if (selection.tasks && !flags.empty()) refuse("an array is altered as a whole, not some tasks of it");
    Job job = with_flags(command, before, flags);
    if (!flags.empty()) interpret(command, job);
    if (options.has("hold_jid") || options.has("hold_jid_ad")) find_dependencies(command, job);
    if (job.demand.priority > std::max(before.demand.priority, 0)) command.require_operator();
    if (!before.running.empty() && job.description.resources != before.description.resources)
      command.require_operator();
    if (options.has("w") && !validate(command, job, *options.value("w"))) return;
    if (options.separated) {
      if (!command.may_see_secrets_of(job)) command.require_manager();
      job.description.arguments = arguments;
    }
    if (!flags.empty() || options.separated) amend(command, job);
    if (options.separated) command.out("modified script arguments of job {}\n", number(job.id));
    report_alterations(command, job, flags);
    if (const auto letters = options.value("h"))
      change_holds(command, job, selection, *letters == "n" ? "U" : *letters);
  });
}

void qresub(Command& command, const Options& options) {
  if (options.has("v")) command.environment();
  for_each_selected(command, options, [&](const Job& original, const Selection& selection) {
    if (selection.tasks) refuse("denied: the selected option works only on jobs and not on tasks");
    // The copy runs as the caller, with the original's script and environment.
    if (!command.may_see_secrets_of(original)) command.require_manager();
    if (original.description.dialect != Dialect::sge || original.description.interactive)
      refuse("job {} is not a batch job written for sge", number(original.id));
    Job copy = with_flags(command, original, job_options(options));
    copy.description.hold =
        options.has("h") ? options.value("h") != "n" : original.has_hold(Hold::user, original.tasks().front());
    for (const std::string_view key : {extra::terse, extra::immediate}) copy.description.extras.erase(std::string(key));
    const auto id = submit(command, {"", copy.description, command.backend.store().blob(copy.script),
                                     environment_of(command.backend, copy)});
    if (id) announce(command, *id, copy.description);
  });
}

}  // namespace oneq::sge
