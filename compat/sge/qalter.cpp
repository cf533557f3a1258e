#include "compat/flags.hpp"
#include "compat/sge/admission.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/extras.hpp"

namespace oneq::sge {
namespace {

/// What `qalter` says of each flag.
void report_alterations(Command& command, const Proposal& job, const std::vector<Option>& flags) {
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
Proposal with_flags(Command& command, const Job& before, const std::vector<Option>& flags) {
  Proposal job = proposal_of(command.backend, before);
  bool soft = false;
  Description& description = job.description;
  for (const Option& option : flags) {
    soft = option.name == "soft" || (soft && option.name != "hard");
    if (option.name == "l") (soft ? description.soft_resources : description.resources).clear();
    if (option.name == "q") description.extras.erase(std::string(soft ? extra::soft_queues : extra::queues));
    if (option.name == "m") description.mail_points.clear();
    if (option.name == "M") description.mail_users.clear();
    if (option.name == "masterq" || option.name.starts_with("hold_jid")) description.extras.erase(option.name);
  }
  alter(command, job, flags);
  return job;
}

std::vector<Option> job_options(const Options& options) {
  std::vector<Option> flags = options.given;
  std::erase_if(flags,
                [](const Option& option) { return option.name == "h" || option.name == "u" || option.name == "w"; });
  return flags;
}

void alter_selected(Command& command, const Options& options, const Job& before, const Selection& selection,
                    HoldChange& holds) {
  const std::vector<Option> flags = job_options(options);
  if (selection.tasks && !flags.empty()) refuse("an array is altered as a whole, not some tasks of it");
  Proposal job = with_flags(command, before, flags);
  if (!flags.empty()) interpret(command, job);
  if (options.has("hold_jid") || options.has("hold_jid_ad")) find_dependencies(command, job);
  if (job.demand.priority > std::max(before.demand->priority, 0)) command.require_operator();
  if (!before.running.empty() && job.description.resources != description_of(command.backend, before).resources)
    command.require_operator();
  if (options.has("w") && !validate(command, job.demand, *options.value("w"))) return;
  if (options.separated) {
    if (!command.may_see_secrets_of(before)) command.require_manager();
    job.description.arguments.assign(options.operands.begin() + static_cast<std::ptrdiff_t>(*options.separated),
                                     options.operands.end());
  }
  if (!flags.empty() || options.separated) amend(command, job);
  if (options.separated) command.out("modified script arguments of job {}\n", number(job.id));
  report_alterations(command, job, flags);
  const Job* after = command.state().find_job(job.id);
  if (options.has("h") && after != nullptr) holds.add(*after, selection);
}

void resubmit(Command& command, const Options& options, const Job& original, const Selection& selection) {
  if (selection.tasks) refuse("denied: the selected option works only on jobs and not on tasks");
  // The copy runs as the caller, with the original's script and environment.
  if (!command.may_see_secrets_of(original)) command.require_manager();
  if (original.outline.dialect != Dialect::sge || original.outline.interactive)
    refuse("job {} is not a batch job written for sge", number(original.id));
  std::vector<Option> flags = job_options(options);
  if (const auto level = options.value("w")) flags.push_back({"w", {*level}});
  Proposal copy = with_flags(command, original, flags);
  copy.description.hold = options.value("h").value_or("n") != "n";
  for (const std::string_view key : {extra::terse, extra::immediate}) copy.description.extras.erase(std::string(key));
  Store& store = command.backend.store();
  const auto id = submit(
      command, {"", copy.description, store.blob(original.script), decode<Settings>(store.blob(copy.environment))});
  if (id) announce(command, *id, copy.description);
}

}  // namespace

void qalter(Command& command, const Options& options) {
  if (options.has("v")) command.environment();
  if (options.given.empty() && !options.separated)
    refuse(Refusal::Kind::usage, "no option is given, so there is nothing to alter");
  if (const auto level = options.value("w")) {
    // It applies to this command alone, so the flag is only checked.
    Draft unused{.job = {.dialect = Dialect::sge}};
    apply_job_flag(unused, {"w", {*level}});
  }
  // What follows "--" is the script's new arguments.
  Options jobs = options;
  jobs.operands.resize(options.separated.value_or(options.operands.size()));
  HoldChange holds(command, options.value("h") == "n" ? "U" : options.value("h").value_or(""));
  for_each_selected(command, jobs, [&](const Job& job, const Selection& selection) {
    alter_selected(command, options, job, selection, holds);
  });
  holds.finish();
}

void qresub(Command& command, const Options& options) {
  if (options.has("v")) command.environment();
  for_each_selected(command, options,
                    [&](const Job& job, const Selection& selection) { resubmit(command, options, job, selection); });
}

}  // namespace oneq::sge
