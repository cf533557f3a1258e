#include "compat/pbs/listing.hpp"

#include "compat/pbs/admission.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/pbs/request.hpp"
#include "compat/personality.hpp"
#include "compat/reasons.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

char state_letter(const Command& command, const Job& job, std::optional<Index> task) {
  const bool torque = command.dialect != Dialect::pbspro;
  if (job.ended && (!task || torque)) return torque ? 'C' : 'F';
  if (job.is_array() && !task) {
    if (job.tasks_started > 0 && !torque) return 'B';
    if (!job.running.empty()) return 'R';
  }
  const Index one = task.value_or(job.waiting.empty() ? 0 : job.waiting.front());
  const char letter =
      std::string_view("QHWHRSEC").at(static_cast<std::size_t>(task_state(command.state(), job, one, command.now)));
  return letter == 'C' && !torque ? 'X' : letter;
}

Seconds keep_completed(const Site& site, const Queue* queue) {
  const std::string usual = setting_or(site.options, setting::keep_completed, "0");
  return Seconds{parse_count(queue != nullptr ? queue->option(setting::keep_completed, usual) : usual)};
}

std::string kibibytes(Amount bytes) { return fmt::format("{:.0f}kb", bytes / kibibyte); }

/// Gathers `qstat -f`'s attributes in the originals' order, on which some tools rely.
class Lister {
 public:
  Lister(Command& command, const Listed& listed, bool for_xml)
      : command_(command),
        site_(command.site()),
        listed_(listed),
        job_(listed.job),
        description_(description_of(command.backend, job_)),
        run_(started_run(listed)),
        torque_(command.dialect != Dialect::pbspro),
        for_xml_(for_xml) {}

  Attributes list() && {
    attributes_.reserve(48);
    add("Job_Name", job_name(job_, listed_.task, command_.dialect));
    add("Job_Owner", job_.demand->owner + "@" + job_.submit_host);
    if (run_ != nullptr) add_all("resources_used.", resources_used(*run_, command_.now));
    add("job_state", {listed_.state});
    add("queue", queue_of(job_, run_).empty() ? site_.default_queue : queue_of(job_, run_));
    add("server", site_.server_name);
    add_settings();
    add_all("Resource_List.", listed_resources(site_, description_, job_.demand->request, command_.dialect));
    add_run();
    add_the_rest();
    add_array();
    return std::move(attributes_);
  }

 private:
  void add(std::string name, std::string value) {
    if (!value.empty()) attributes_.emplace_back(std::move(name), std::move(value));
  }
  void add_all(const std::string& prefix, const Settings& values) {
    for (const auto& [name, value] : values) add(prefix + name, value);
  }
  void add_time(const char* name, const std::optional<Time>& time) {
    if (time)
      add(name, for_xml_ ? std::to_string(unix_time(*time)) : command_.time_text(*time, "%a %b %e %H:%M:%S %Y"));
  }
  [[nodiscard]] std::string extra_or(std::string_view key, std::string_view fallback = {}) const {
    return setting_or(description_.extras, key, fallback);
  }

  [[nodiscard]] std::string path(const std::string& written) const {
    if (written.empty()) return {};
    const bool indexed = torque_ && listed_.task && !written.starts_with("/dev/");
    return fmt::format("{}:{}{}", job_.submit_host, written,
                       indexed ? fmt::format("-{}", job_.index_of(*listed_.task)) : "");
  }

  void add_settings() {
    add("Account_Name", description_.account);
    add("Checkpoint", extra_or(extra::checkpoint, "u"));
    add_time("ctime", job_.submitted);
    add("depend", dependency_text(command_, job_));
    add("Error_Path", path(description_.error));
    if (run_ != nullptr) add("exec_host", exec_host(run_->allocation, command_.dialect));
    if (run_ != nullptr && !torque_) add("exec_vnode", exec_vnode(job_.demand->request, run_->allocation));
    add_time("Execution_Time", description_.not_before);
    add("group_list", description_.group);
    add("Hold_Types", hold_letters(command_.state(), listed_));
    if (description_.interactive) add("interactive", "True");
    add("Join_Path", std::array{"n", "oe", "eo"}.at(static_cast<std::size_t>(description_.join) % 3));
    add("Keep_Files", extra_or(extra::keep_files, "n"));
    add("Mail_Points", description_.mail_points.empty() ? "a" : description_.mail_points);
    add("Mail_Users", description_.mail_users);
    add_time("mtime", job_.modified);
    add("Output_Path", path(description_.output));
    add("Priority", std::to_string(description_.priority));
    add_time("qtime", job_.submitted);
    add("Rerunable", description_.rerunnable.value_or(false) ? "True" : "False");
  }

  void add_run() {
    if (run_ != nullptr && !torque_) add_time("stime", run_->started);
    if (run_ != nullptr && run_->session != 0) add("session_id", std::to_string(run_->session));
    add("Shell_Path_List", description_.shell);
    if (command_.may_see_secrets_of(job_)) {
      Settings variables = environment_of(command_.backend, job_);
      Settings origin = origin_variables(site_, job_, description_);
      // Some tools find the end of the working folder by the PBS variable that follows it.
      std::string list = "PBS_O_WORKDIR=" + origin.extract("PBS_O_WORKDIR").mapped();
      for (const Settings* some : {&origin, &variables}) {
        for (const auto& [name, value] : *some)
          list.append(",").append(name).append("=").append(replace_all(replace_all(value, ",", "\\,"), "\n", "\\n"));
      }
      add("Variable_List", std::move(list));
    }
    add("euser", job_.demand->owner);
    add("egroup", job_.demand->group);
  }

  void add_the_rest() {
    add("comment", comment_on(command_, listed_));
    const Plan* plan = torque_ || listed_.state != 'Q' ? nullptr : command_.backend.scheduler().protected_plan(job_.id);
    if (plan != nullptr && plan->start < some_day) {
      add("estimated.exec_vnode", exec_vnode(job_.demand->request, plan->allocation));
      add_time("estimated.start_time", plan->start);
    }
    if (listed_.state != 'H' && listed_.state != 'W')
      add_time("etime", std::max(job_.submitted, description_.not_before.value_or(Time{})));
    const char* status = torque_ ? "exit_status" : "Exit_status";
    if (run_ != nullptr && run_->ended)
      add(status, std::to_string(status_codes(command_.dialect).status(run_->outcome)));
    if (job_.ended && job_.is_array() && !listed_.task) add(status, job_.failed.empty() ? "0" : "1");
    if (command_.may_see_secrets_of(job_))
      add(torque_ ? "submit_args" : "Submit_arguments", replace_all(extra_or(extra::submit_arguments), "\n", " "));
    for (const std::string_view key : {extra::stage_in, extra::stage_out, extra::umask, extra::extensions,
                                       extra::node_exclusive, extra::proxy_user, extra::user_list, extra::kill_delay}) {
      add(std::string(key), extra_or(key));
    }
    if (listed_.run != nullptr) add(torque_ ? "start_count" : "run_count", std::to_string(listed_.run->key.attempt));
    if (!torque_) return add("project", description_.project.empty() ? "_pbs_project_default" : description_.project);
    if (run_ != nullptr) add_time("start_time", run_->started);
    if (const auto limit = job_.demand->request.limits.walltime; limit && run_ != nullptr && !run_->ended) {
      add("Walltime.Remaining", fmt::format("{:.0f}", *limit - in_seconds(run_->elapsed(command_.now))));
    }
    add("fault_tolerant", extra_or(extra::fault_tolerant, "False"));
    add_time("comp_time", run_ != nullptr ? run_->ended : job_.ended);
    add("submit_host", job_.submit_host);
    add("init_work_dir", description_.submit_folder);
  }

  void add_array() {
    if (!job_.outline.array) return;
    if (listed_.task) {
      if (!torque_) add("array_id", job_id_text(site_, job_));
      return add(torque_ ? "job_array_id" : "array_index", std::to_string(job_.index_of(*listed_.task)));
    }
    if (torque_) return add("job_array_request", extra_or(extra::array_request));
    add("array", "True");
    add("array_state_count",
        fmt::format("Queued:{} Running:{} Exiting:0 Expired:0", job_.waiting.size(), job_.running.size()));
    add("array_indices_submitted", extra_or(extra::array_request));
    add("array_indices_remaining", job_.waiting.empty() ? "-" : job_.outline.array->text(job_.waiting, false));
    if (description_.max_running) add("max_run_subjobs", std::to_string(*description_.max_running));
  }

  Command& command_;
  const Site& site_;
  const Listed& listed_;
  const Job& job_;
  Description description_;
  const Run* run_;
  bool torque_;
  bool for_xml_;
  Attributes attributes_;
};

}  // namespace

void visit_lines(Command& command, const Job& job, const std::optional<IndexSet>& tasks,
                 const std::function<void(const Listed&)>& visit) {
  if (job.is_array() && !tasks) return visit({job, std::nullopt, nullptr, state_letter(command, job, std::nullopt)});
  if (!job.is_array() && job.tasks_started == 0)
    return visit({job, std::nullopt, nullptr, state_letter(command, job, std::nullopt)});
  const IndexSet shown = job.is_array() ? *tasks : job.tasks();
  const std::map<Index, Run> runs = latest_runs(command.backend, job, shown);
  for (const Index each : shown.elements()) {
    const std::optional<Index> task = job.is_array() ? std::optional(each) : std::nullopt;
    visit({job, task, find_in(runs, each), state_letter(command, job, task)});
  }
}

std::optional<Time> listed_since(const Command& command) {
  if (command.dialect == Dialect::pbspro) return std::nullopt;
  Seconds longest = keep_completed(command.site(), nullptr);
  for (const Queue& queue : command.site().queues) longest = std::max(longest, keep_completed(command.site(), &queue));
  return command.now - longest;
}

bool is_still_listed(const Command& command, const Job& job) {
  return !job.ended ||
         *job.ended + keep_completed(command.site(), find_named(command.site().queues, job.demand->queue)) >
             command.now;
}

std::string job_name(const Job& job, std::optional<Index> task, Dialect dialect) {
  if (!task || !job.is_array() || dialect == Dialect::pbspro) return job.outline.name;
  return fmt::format("{}-{}", job.outline.name, job.index_of(*task));
}

std::string hold_letters(const State& state, const Listed& listed) {
  const Job& job = listed.job;
  const Index task = listed.task.value_or(job.waiting.empty() ? job.tasks().front() : job.waiting.front());
  std::string letters;
  if (job.has_hold(Hold::system, task) || awaits_jobs(state, job) || job.parked.contains(task)) letters += 's';
  if (job.has_hold(Hold::operators, task)) letters += 'o';
  if (job.has_hold(Hold::user, task)) letters += 'u';
  return letters.empty() ? "n" : letters;
}

std::string exec_host(const Allocation& allocation, Dialect dialect) {
  Names parts;
  ByName<int> seen;
  for (const Share& share : allocation.shares) {
    if (dialect != Dialect::pbspro) {
      parts.push_back(share.host + "/" + share.slots.text());
      continue;
    }
    const std::uint64_t each = share.slots.size() / share.pieces;
    for (std::uint32_t piece = 0; piece < share.pieces; ++piece) {
      parts.push_back(fmt::format("{}/{}{}", share.host, seen[share.host]++, each > 1 ? fmt::format("*{}", each) : ""));
    }
  }
  return join(parts, "+");
}

std::string exec_vnode(const Request& request, const Allocation& allocation) {
  Names pieces;
  for (const Share& share : allocation.shares) {
    const Chunk& chunk = request.chunks[share.chunk];
    std::string piece = fmt::format("({}:ncpus={}", share.host, chunk.slots);
    if (chunk.memory > 0) piece += ":mem=" + kibibytes(chunk.memory);
    if (chunk.gpus > 0) piece += fmt::format(":ngpus={}", chunk.gpus);
    for (const auto& [name, amount] : chunk.consumes) piece += fmt::format(":{}={:.15g}", name, amount);
    pieces.insert(pieces.end(), share.pieces, piece + ")");
  }
  return join(pieces, "+");
}

Settings resources_used(const Run& run, Time now) {
  return {{"cput", print_duration(in_seconds(run.usage.cpu_time()))},
          {"mem", kibibytes(run.usage.peak_memory)},
          {"vmem", kibibytes(run.usage.peak_virtual_memory)},
          {"walltime", print_duration(in_seconds(run.elapsed(now)))}};
}

Settings origin_variables(const Site& site, const Job& job, const Description& description) {
  Settings variables{{"PBS_O_WORKDIR", description.submit_folder},
                     {"PBS_O_HOST", job.submit_host},
                     {"PBS_O_QUEUE", setting_or(description.extras, extra::first_queue)}};
  if (job.outline.dialect == Dialect::pbspro) {
    variables["PBS_O_SYSTEM"] = "Linux";
  } else {
    variables["PBS_O_SERVER"] = site.server_name;
  }
  return variables;
}

std::string comment_on(Command& command, const Listed& listed) {
  const Job& job = listed.job;
  const bool waits = listed.task ? job.waiting.contains(*listed.task) : !job.waiting.empty() && job.running.empty();
  if (waits) return "Not Running: " + join(waiting_reasons(command, job, listed.task), "; ");
  return listed.run != nullptr && !listed.run->outcome.message.empty() ? listed.run->outcome.message : job.remark;
}

Attributes job_attributes(Command& command, const Listed& listed, bool for_xml) {
  return Lister(command, listed, for_xml).list();
}

void print_attribute(Command& command, std::string_view name, std::string_view value, bool unfolded) {
  constexpr std::size_t width = 79;
  constexpr std::size_t tab = 8;
  std::string text;
  text.reserve(2 * width);
  text.append("    ").append(name).append(" = ");
  std::size_t column = text.size();
  const auto fold = [&] {
    text += "\n\t";
    column = tab;
  };
  // A line breaks after a comma if the next item would not fit, and otherwise where it is full.
  for (bool first = true; !unfolded && !value.empty(); first = false) {
    std::string_view item = value.substr(0, std::min(value.find(','), value.size() - 1) + 1);
    value.remove_prefix(item.size());
    if (!first && column + item.size() > width - 1) fold();
    while (!item.empty()) {
      if (column == width) fold();
      const std::string_view part = column < width ? item.substr(0, width - column) : item;
      text += part;
      column += part.size();
      item.remove_prefix(part.size());
    }
  }
  command.print(text.append(value).append("\n"));
}

ByName<StateCounts> count_states(Command& command) {
  ByName<StateCounts> by_queue;
  const auto count = [&](const Job& job) {
    const std::string own = queue_of(job, first_run(command.state(), job));
    StateCounts& counts = by_queue[own.empty() ? command.site().default_queue : own];
    if (job.ended) {
      counts['C'] += job.tasks().size();
    } else if (command.dialect == Dialect::pbspro) {
      ++counts[state_letter(command, job, std::nullopt)];
    } else {
      for (const IndexSet* tasks : {&job.waiting, &job.running}) {
        if (!tasks->empty()) counts[state_letter(command, job, tasks->front())] += tasks->size();
      }
    }
  };
  for (const auto& [id, live] : command.state().jobs) count(live.job);
  if (const std::optional<Time> since = listed_since(command)) {
    for (const JobId id : command.backend.store().finished_since(*since)) {
      if (const auto job = find_job(command.backend, id); is_still_listed(command, *job)) count(*job);
    }
  }
  StateCounts all;
  for (const auto& [queue, counts] : by_queue) {
    for (const auto& [state, jobs] : counts) all[state] += jobs;
  }
  by_queue[""] = std::move(all);
  return by_queue;
}

std::uint64_t total_of(const StateCounts& counts) {
  std::uint64_t total = 0;
  for (const auto& [state, count] : counts) total += count;
  return total;
}

}  // namespace oneq::pbs
