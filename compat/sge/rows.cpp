#include "compat/sge/rows.hpp"

#include "compat/cells.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/extras.hpp"
#include "compat/xml.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

std::string queue_text(const Row& row) {
  if (row.run == nullptr) return {};
  const Share& share = row.share != nullptr ? *row.share : row.run->allocation.shares.front();
  return share.queue + "@" + share.host;
}

std::uint64_t slots_of(const Row& row) {
  if (row.run == nullptr) return row.job.demand->request.least_slots();
  return row.share != nullptr ? row.share->slots.size() : row.run->allocation.slots();
}

/// Nearly all jobs have the same, and printing a real is slow.
const std::string& priority_text(const Job& job) {
  thread_local std::pair<double, std::string> last{-1, ""};
  if (const double priority = shown_priority(job); priority != last.first || last.second.empty())
    last = {priority, fmt::format("{:.5f}", priority)};
  return last.second;
}

Amount cpu_seconds(const Row& row) { return in_seconds(row.run->usage.cpu_time()); }

void print_requests(Command& command, const Row& row) {
  const Description description = description_of(command.backend, row.job);
  const auto line = [&](std::string_view label, const std::string& value, bool always = false) {
    if (always || !value.empty()) command.out("       {:<17} {}\n", label, value);
  };
  const auto extra_text = [&](std::string_view key) { return setting_or(description.extras, key); };
  const auto lines_of = [](const Settings& resources) {
    return replace_all(join_assignments(resources), ",", fmt::format("\n{:25}", ""));
  };
  line("Full jobname:", description.name);
  if (row.run != nullptr) line("Master Queue:", queue_text({row.job, {}, {}, row.run}));
  if (description.extras.contains(extra::environment))
    line("Requested PE:", extra_text(extra::environment) + " " + extra_text(extra::slot_range));
  if (row.run != nullptr && !row.run->allocation.environment.empty())
    line("Granted PE:", fmt::format("{} {}", row.run->allocation.environment, row.run->allocation.slots()));
  line("Hard Resources:", lines_of(shown_resources(row.job, description)), true);
  line("Soft Resources:", lines_of(description.soft_resources), true);
  line("Hard requested queues:", replace_all(extra_text(extra::queues), ",", ", "));
  line("Soft requested queues:", replace_all(extra_text(extra::soft_queues), ",", ", "));
  line("Master task hard requested queues:", extra_text(extra::master_queues));
  line("Predecessor Jobs (request):", replace_all(extra_text(extra::hold_jobs), ",", ", "));
  line("Predecessor Jobs:", join(predecessors(command.state(), row.job, Dependency::On::end), ", "));
  line("Binding:", setting_or(description.extras, extra::binding, "NONE"));
}

/// One `job_list` element.
class XmlRow {
 public:
  XmlRow(Command& command, const Row& row, const RowStyle& style)
      : command_(command), row_(row), job_(row.job), style_(style) {}

  void print(const std::string& role) {
    command_.out("{}<job_list state=\"{}\">\n", style_.indent,
                 row_.run != nullptr ? "running"
                 : job_.ended        ? "zombie"
                                     : "pending");
    add("JB_job_number", number(job_.id));
    add("JAT_prio", priority_text(job_));
    if (style_.with_priorities) add("JB_priority", job_.demand->priority);
    add("JB_name", job_.outline.name);
    add("JB_owner", job_.demand->owner);
    if (style_.extended) add("JB_project", job_.demand->project);
    if (style_.extended) add("JB_department", "defaultdepartment");
    add("state", row_.state);
    add(row_.run != nullptr ? "JAT_start_time" : "JB_submission_time",
        command_.time_text(row_.run != nullptr ? row_.run->started : job_.submitted, "%FT%T"));
    if (style_.extended && row_.run != nullptr) add("cpu_usage", fmt::format("{:.5f}", cpu_seconds(row_)));
    if (style_.with_queue) add("queue_name", queue_text(row_));
    if (!role.empty()) add("master", role);
    add("slots", role.empty() ? slots_of(row_) : 1);
    if (job_.is_array()) add("tasks", task_text(row_));
    if (style_.with_requests) add_requests();
    command_.out("{}</job_list>\n", style_.indent);
  }

 private:
  template <class T>
  void add(std::string_view name, const T& value) {
    command_.print(style_.indent + "  " + xml_element(name, fmt::to_string(value)) + "\n");
  }
  void add_named(std::string_view element, std::string_view name, std::string_view value) {
    command_.out("{0}  <{1} name=\"{2}\">{3}</{1}>\n", style_.indent, element, xml_text(name), xml_text(value));
  }

  void add_requests() {
    const Description description = description_of(command_.backend, job_);
    add("full_job_name", description.name);
    if (const std::string* name = find_in(description.extras, extra::environment))
      add_named("requested_pe", *name, setting_or(description.extras, extra::slot_range));
    if (row_.run != nullptr && !row_.run->allocation.environment.empty())
      add_named("granted_pe", row_.run->allocation.environment, std::to_string(row_.run->allocation.slots()));
    for (const auto& [name, text] : shown_resources(job_, description)) add_named("hard_request", name, text);
    for (const auto& [name, text] : description.soft_resources) add_named("soft_request", name, text);
    for (const auto& [key, element] : {std::pair(extra::queues, "hard_req_queue"),
                                       {extra::soft_queues, "soft_req_queue"},
                                       {extra::master_queues, "master_hard_req_queue"},
                                       {extra::hold_jobs, "predecessor_jobs_req"}}) {
      for (const std::string& item : split(setting_or(description.extras, key), ",")) add(element, item);
    }
    for (const std::string& id : predecessors(command_.state(), job_, Dependency::On::end)) add("predecessor_jobs", id);
    add("binding", setting_or(description.extras, extra::binding, "NONE"));
  }

  Command& command_;
  const Row& row_;
  const Job& job_;
  const RowStyle& style_;
};

/// Tickets and urgency are weights here, which `diagnose -p` shows, so those columns are as on a cluster that gives
/// them no weight.
void add_middle_columns(Cells& cells, const Command& command, const Row& row, const RowStyle& style) {
  const Job& job = row.job;
  if (style.with_urgency) cells.left(fmt::format("0.00000 {0:>8} {0:>8} {0:>8} {0:>8}", 0), 0);
  if (style.with_priorities)
    cells.left(fmt::format("0.00000 {} 0.00000 {:>5}", priority_text(job), job.demand->priority), 0);
  if (style.extended) cells.left("0.00000", 0);
  cells.left(job.outline.name, 10, 10).left(job.demand->owner, 12, 12);
  if (style.extended)
    cells.left(job.demand->project.empty() ? "NA" : job.demand->project, 16, 16).left("defaultdep", 0);
  cells.left(row.state, 5);
  if (!style.extended)
    cells.left(command.time_text(row.run != nullptr ? row.run->started : job.submitted, "%m/%d/%Y %H:%M:%S"), 0);
  if (style.with_urgency) cells.left("", 18);
  if (!style.extended) return;
  const std::string cpu = row.run == nullptr ? "NA"
                                             : fmt::format("{:.0f}:{}", std::floor(cpu_seconds(row) / 86400),
                                                           print_duration(std::fmod(cpu_seconds(row), 86400)));
  cells.left(cpu, 10).left(fmt::format("NA      NA      {0:>5} {0:>5} {0:>5} {0:>5} {0:>5} 0.00 ", 0), 0);
}

}  // namespace

Row running_row(const State& state, const Run& run, const Share* share) {
  const Job& job = *state.find_job(run.key.job);
  std::string letters = run.sequel == Sequel::cancel ? "d" : "";
  if (job.held().contains(run.key.task)) letters += 'h';
  if (run.key.attempt > 1) letters += 'R';
  letters += run.suspended_by_hand ? 's' : run.suspended_by_queue ? 'S' : 'r';
  return {job, letters, IndexSet::of(run.key.task), &run, share};
}

std::vector<Row> waiting_rows(const State& state, const Job& job) {
  IndexSet sound = job.waiting - job.parked;
  IndexSet free = awaits_jobs(state, job) ? IndexSet{} : sound;
  for (const auto& [hold, tasks] : job.holds) free -= tasks;
  if (!job.dependencies.empty() && !job.is_throttled() && !state.jobs.at(job.id).unmet.empty())
    free = state.jobs.at(job.id).ready;
  sound -= free;
  std::vector<Row> rows;
  rows.reserve(3);
  if (!free.empty()) rows.push_back({job, job.attempts.empty() || job.is_array() ? "qw" : "Rq", std::move(free)});
  if (!sound.empty()) rows.push_back({job, "hqw", std::move(sound)});
  if (!job.parked.empty()) rows.push_back({job, "Eqw", job.parked});
  return rows;
}

Names roles(const State& state, const Row& row) {
  const ParallelEnvironment* environment = find_environment(state.site, row.run->allocation.environment);
  const bool is_master = row.share == row.run->allocation.shares.data();
  const bool script_takes_a_slot =
      environment == nullptr || parse_boolean(setting_or(environment->options, "job_is_first_task", "TRUE"));
  Names lines(row.share->slots.size() - (is_master && script_takes_a_slot ? 1 : 0), "SLAVE");
  if (is_master) lines.insert(lines.begin(), "MASTER");
  return lines;
}

double shown_priority(const Job& job) { return job.ended ? 0 : (job.demand->priority + 1024) / 2048.0; }

std::string task_text(const Row& row) {
  return row.job.outline.array ? row.job.outline.array->text(row.tasks, true) : "";
}

Settings shown_resources(const Job& job, const Description& description) {
  if (job.outline.dialect == Dialect::sge) return description.resources;
  const std::optional<Amount>& walltime = job.demand->request.limits.walltime;
  return walltime ? Settings{{"h_rt", fmt::format("{:.0f}", *walltime)}} : Settings{};
}

Names predecessors(const State& state, const Job& job, Dependency::On on) {
  Names ids;
  for (const Dependency& dependency : job.dependencies) {
    const bool by_task = dependency.on == Dependency::On::same_task;
    if (by_task == (on == Dependency::On::same_task) && state.jobs.contains(dependency.job))
      ids.push_back(std::to_string(number(dependency.job)));
  }
  return ids;
}

std::string heading(const RowStyle& style) {
  std::string text = "job-ID  prior   ";
  if (style.with_urgency) text += "nurg    urg      rrcontr  wtcontr  dlcontr  ";
  if (style.with_priorities) text += "nurg    npprior ntckts   ppri ";
  text += style.extended ? "ntckts  name       user         project          department state "
                         : "name       user         state submit/start at     ";
  if (style.with_urgency) text += " deadline          ";
  if (style.extended) text += "cpu        mem     io      tckts ovrts otckt ftckt stckt share ";
  text += fmt::format("queue                          {} ja-task-ID ", style.with_roles ? "master" : "slots");
  return fmt::format("{}\n{:-<{}}\n", text, "", text.size() - 1);
}

void print_row(Command& command, const Row& row, const RowStyle& style) {
  const auto print_line = [&](const std::string& role, bool is_first) {
    if (style.xml) return XmlRow(command, row, style).print(role);
    Cells cells;
    const fmt::format_int id(number(row.job.id));
    cells.right({id.data(), id.size()}, 7).left(priority_text(row.job), 0);
    add_middle_columns(cells, command, row, style);
    if (!is_first) cells.blank_out();
    if (style.with_queue) cells.left(queue_text(row), 30, 30);
    if (style.with_roles) {
      cells.left(role, 6);
    } else {
      cells.right(std::to_string(slots_of(row)), 5);
    }
    command.print(cells.left(task_text(row), 7).finish());
  };
  if (style.with_roles && row.share != nullptr) {
    const Names lines = roles(command.state(), row);
    for (const std::string& role : lines) print_line(role, &role == lines.data());
  } else {
    print_line({}, true);
  }
  if (style.with_requests && !style.xml) print_requests(command, row);
}

}  // namespace oneq::sge
