// `qstat -j`.

#include "compat/prospects.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/extras.hpp"
#include "compat/sge/rows.hpp"
#include "compat/xml.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

Names successors(const State& state, const Job& job) {
  std::set<JobId> jobs;
  if (const LiveJob* live = find_in(state.jobs, job.id)) {
    for (const Waiter& waiter : live->waiters) jobs.insert(waiter.job);
  }
  Names ids;
  for (const JobId id : jobs) ids.push_back(std::to_string(number(id)));
  return ids;
}

/// Empty for those who may not see it, and for a job that is only being verified.
Settings visible_environment(Command& command, const Job& job) {
  return command.state().jobs.contains(job.id) && command.may_see_secrets_of(job) ? environment_of(command.backend, job)
                                                                                  : Settings{};
}

/// A command and its arguments are as private as a script.
Description visible_description(Command& command, const Job& job) {
  Description description = description_of(command.backend, job);
  if (command.may_see_secrets_of(job)) return description;
  description.arguments.clear();
  if (description.is_command) description.script_name.clear();
  return description;
}

std::string range_text(const ArraySpec& array) {
  return fmt::format("{}-{}:{}", array.first, array.index_of(array.tasks.back()), array.step);
}

std::string element(std::string_view name, const std::string& inner) {
  return inner.empty() ? "" : fmt::format("<{0}>\n{1}</{0}>\n", name, inner);
}

template <class T>
std::string leaf(std::string_view name, const T& value) {
  const std::string text = fmt::to_string(value);
  return text.empty() ? "" : xml_element(name, text) + "\n";
}

std::string xml_details(Command& command, const Job& job) {
  const Description description = visible_description(command, job);
  const auto each = [](const Names& items, std::string_view wrapper, std::string_view name) {
    std::string all;
    for (const std::string& item : items) all += element(wrapper, leaf(name, item));
    return all;
  };
  std::string requests;
  for (const auto& [name, text] : shown_resources(job, description))
    requests += element("qstat_l_requests", leaf("CE_name", name) + leaf("CE_stringval", text));
  std::string variables;
  for (const auto& [name, text] : visible_environment(command, job))
    variables += element("job_sublist",
                         leaf("VA_variable", replace_all(name, "SGE_O_", "__SGE_PREFIX__O_")) + leaf("VA_value", text));
  std::string tasks;
  for (const auto& [task, run] : latest_runs(command.backend, job, job.running)) {
    const auto usage = [](std::string_view name, Amount amount) {
      return element("scaled", leaf("UA_name", name) + leaf("UA_value", fmt::format("{:.6f}", amount)));
    };
    tasks += element("ulong_sublist",
                     leaf("JAT_status", 128) + leaf("JAT_task_number", job.is_array() ? job.index_of(task) : 1) +
                         element("JAT_scaled_usage_list", usage("cpu", in_seconds(run.usage.cpu_time())) +
                                                              usage("maxvmem", run.usage.peak_memory)) +
                         leaf("JAT_start_time", unix_time(run.started)));
  }
  const ArraySpec array = description.array.value_or(ArraySpec{1, 1, IndexSet::of(0)});
  return element(
      "element",
      leaf("JB_job_number", number(job.id)) + leaf("JB_submission_time", unix_time(job.submitted)) +
          leaf("JB_owner", job.demand->owner) + leaf("JB_group", job.demand->group) +
          leaf("JB_account", description.account.empty() ? "sge" : description.account) +
          leaf("JB_project", job.demand->project) + leaf("JB_merge_stderr", description.join != Join::none) +
          leaf("JB_job_name", description.name) +
          element("JB_stdout_path_list", element("path_list", leaf("PN_path", description.output))) +
          element("JB_stderr_path_list", element("path_list", leaf("PN_path", description.error))) +
          element("JB_hard_resource_list", requests) +
          element("JB_hard_queue_list",
                  each(split(setting_or(description.extras, extra::queues, job.demand->queue), ","),
                       "destin_ident_list", "QR_name")) +
          element("JB_env_list", variables) +
          element("JB_job_args", each(description.arguments, "element", "ST_name")) +
          leaf("JB_script_file", description.script_name) + element("JB_ja_tasks", tasks) +
          leaf("JB_cwd", description.start_folder) +
          element("JB_jid_predecessor_list",
                  each(predecessors(command.state(), job, Dependency::On::end), "job_predecessors", "JRE_job_number")) +
          element("JB_jid_successor_list", each(successors(command.state(), job), "ulong_sublist", "JRE_job_number")) +
          leaf("JB_pe", setting_or(description.extras, extra::environment)) +
          leaf("JB_priority", job.demand->priority + 1024) +
          element("JB_ja_structure", element("task_id_range", leaf("RN_min", array.first) +
                                                                  leaf("RN_max", array.index_of(array.tasks.back())) +
                                                                  leaf("RN_step", array.step))));
}

void print_progress(Command& command, const Job& job) {
  const auto shown_index = [&](Index task) { return job.is_array() ? job.index_of(task) : 1; };
  for (const auto& [task, run] : latest_runs(command.backend, job, job.running)) {
    command.out("usage {:>9}:            cpu={}, vmem={}, maxvmem={}\n", shown_index(task),
                print_duration(in_seconds(run.usage.cpu_time())), scaled_size(run.usage.peak_virtual_memory),
                scaled_size(run.usage.peak_memory));
  }
  for (const auto& [task, run] : latest_runs(command.backend, job, job.parked)) {
    if (job.parked.contains(task))
      command.out("error reason {:>4}:          {}\n", shown_index(task), run.outcome.message);
  }
  if (job.waiting.empty()) return;
  command.out("scheduling info:            {}\n", join(waiting_story(command, job, {}), fmt::format("\n{:28}", "")));
}

}  // namespace

void print_job_details(Command& command, const Job& job, const Description& description) {
  const auto line = [&](std::string_view label, const std::string& value, std::string_view before = "") {
    if (!value.empty()) command.out("{:<27} {}{}\n", std::string(label) + ":", before, value);
  };
  const auto extra_line = [&](std::string_view label, std::string_view key) {
    line(label, setting_or(description.extras, key));
  };
  const bool exists = command.state().jobs.contains(job.id);
  Settings environment = visible_environment(command, job);
  line("job_number", exists ? std::to_string(number(job.id)) : "unassigned");
  if (exists) line("submission_time", command.time_text(job.submitted, "%a %b %e %H:%M:%S %Y"));
  line("owner", job.demand->owner);
  const std::optional<Account> owner = find_account(job.demand->owner);
  if (owner) line("uid", std::to_string(owner->uid));
  line("group", job.demand->group);
  if (owner) line("gid", std::to_string(owner->gid));
  for (const auto& [label, name] : {std::pair("sge_o_home", "HOME"),
                                    {"sge_o_log_name", "LOGNAME"},
                                    {"sge_o_path", "PATH"},
                                    {"sge_o_shell", "SHELL"}}) {
    line(label, setting_or(environment, std::string("SGE_O_") + name));
  }
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("SGE_O_"); });
  line("sge_o_workdir", description.submit_folder);
  line("sge_o_host", job.submit_host);
  if (description.not_before)
    line("execution_time", command.time_text(*description.not_before, "%a %b %e %H:%M:%S %Y"));
  line("account", description.account.empty() ? "sge" : description.account);
  line("cwd", description.start_folder);
  line("stderr_path_list", description.error, "NONE:NONE:");
  extra_line("reserve", extra::reserve);
  if (description.join != Join::none) line("merge", "y");
  line("hard resource_list", join_assignments(shown_resources(job, description)));
  line("soft resource_list", join_assignments(description.soft_resources));
  line("mail_options", description.mail_points);
  line("mail_list",
       description.mail_users.empty() ? job.demand->owner + "@" + job.submit_host : description.mail_users);
  line("notify", description.extras.contains(extra::notify) ? "TRUE" : "FALSE");
  line("job_name", description.name);
  line("stdout_path_list", description.output, "NONE:NONE:");
  line("stdin_path_list", setting_or(description.extras, extra::input), "NONE:NONE:");
  if (description.priority != 0) line("priority", std::to_string(description.priority));
  line("jobshare", setting_or(description.extras, extra::share, "0"));
  line("hard_queue_list", setting_or(description.extras, extra::queues, job.demand->queue));
  extra_line("soft_queue_list", extra::soft_queues);
  extra_line("master hard queue_list", extra::master_queues);
  if (description.rerunnable) line("restart", *description.rerunnable ? "y" : "n");
  line("shell_list", description.shell, "NONE:");
  line("env_list", replace_all(join_assignments(environment), "\n", "\\n"));
  line("job_args", replace_all(join(description.arguments, ","), "\n", "\\n"));
  line("script_file", replace_all(description.script_name, "\n", "\\n"));
  if (const std::string* name = find_in(description.extras, extra::environment)) {
    command.out("parallel environment:  {} range: {}\n", *name, setting_or(description.extras, extra::slot_range));
  }
  extra_line("jid_predecessor_list (req)", extra::hold_jobs);
  line("jid_predecessor_list", join(predecessors(command.state(), job, Dependency::On::end), ","));
  line("jid_successor_list", join(successors(command.state(), job), ","));
  extra_line("ja_ad_predecessor_list (req)", extra::hold_tasks);
  line("ja_ad_predecessor_list", join(predecessors(command.state(), job, Dependency::On::same_task), ","));
  line("project", job.demand->project);
  if (description.array) line("job-array tasks", range_text(*description.array));
  if (description.max_running) line("maximum concurrency", std::to_string(*description.max_running));
  extra_line("context", extra::context);
  line("binding", setting_or(description.extras, extra::binding, "NONE"));
  line("job_type", description.is_command ? "binary" : "NONE");
  if (exists) print_progress(command, job);
}

void show_job_details(Command& command, const Options& options) {
  Names words = options.list("j");
  if (words.empty()) words = {"*"};
  std::deque<JobId> jobs;
  for (const std::string& word : words) {
    for (const Selection& selection : select_jobs(command, word, {"*"})) {
      if (command.may_see(*command.state().find_job(selection.job))) jobs.push_back(selection.job);
    }
  }
  const bool xml = options.has("xml");
  if (jobs.empty() && xml) {
    command.out("<?xml version='1.0'?>\n<unknown_jobs >\n");
    for (const std::string& word : words) command.out("    {}\n", xml_element("ST_name", word));
    return command.out("</unknown_jobs>\n");
  }
  if (jobs.empty()) refuse("Following jobs do not exist: \n{}", join(words, ", "));
  if (xml) command.out("<?xml version='1.0'?>\n<detailed_job_info>\n<djob_info>\n");
  command.then([jobs = std::move(jobs), xml](Command& showing) mutable {
    for (; !jobs.empty(); jobs.pop_front()) {
      if (showing.has_done_a_slice()) return Command::Next::again;
      const Job* job = showing.state().find_job(jobs.front());
      if (job == nullptr) continue;
      showing.print(xml ? xml_details(showing, *job) : fmt::format("{:=<62}\n", ""));
      if (!xml) print_job_details(showing, *job, visible_description(showing, *job));
    }
    if (xml) showing.out("</djob_info>\n</detailed_job_info>\n");
    return Command::Next::done;
  });
}

}  // namespace oneq::sge
