#include "compat/pbs/admission.hpp"
#include "compat/pbs/commands.hpp"
#include "compat/pbs/extras.hpp"
#include "compat/pbs/ids.hpp"
#include "compat/reasons.hpp"
#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

using Kind = Refusal::Kind;
using Next = Command::Next;

Account owner_for(const Command& command, Description& description) {
  Account owner = command.caller;
  if (const std::string* proxy = find_in(description.extras, extra::proxy_user)) {
    // Acting as somebody else is more than a manager's right, unless that manager is root.
    if (command.caller.uid != 0 || !command.is_manager())
      refuse(Kind::forbidden, "only root may submit a job for another user (-P)");
    const auto [user, group] = cut(*proxy, ':');
    const std::optional<Account> account = find_account(std::string(user));
    if (!account) refuse("-P: there is no user {}", user);
    owner = *account;
    if (!group.empty()) description.group = group;
  }
  for (const std::string& user : split(setting_or(description.extras, extra::user_list), ",")) {
    if (cut(user, '@').first != owner.name) refuse(Kind::forbidden, "-u: a job runs as its owner, not as {}", user);
  }
  return owner;
}

void name_output_files(const Site& site, Description& description, JobId id) {
  const bool keeps_all =
      description.dialect == Dialect::pbspro && contains(setting_or(description.extras, extra::keep_files), 'd');
  for (const auto& [path, letter] : {std::pair(&description.output, 'o'), {&description.error, 'e'}}) {
    if (description.dialect == Dialect::pbspro && path->ends_with('/'))
      *path += fmt::format("{}{}.{}.{}", number(id), description.array ? "[^array_index^]" : "", site.server_name,
                           letter == 'o' ? "OU" : "ER");
    if (!keeps_all && contains(setting_or(description.extras, extra::keep_files), letter)) *path = "~/";
    if (path->empty()) *path = description.submit_folder + (description.submit_folder.ends_with('/') ? "" : "/");
    if (!path->ends_with('/')) continue;
    *path += fmt::format("{}.{}{}", replace_all(description.name, "/", "_"), letter, number(id));
    if (description.array && description.dialect == Dialect::pbspro) *path += ".^array_index^";
  }
}

void add_default_arguments(const Site& site, Description& description) {
  const std::string* arguments = find_in(site.options, "default_qsub_arguments");
  if (arguments == nullptr || description.dialect != Dialect::pbspro) return;
  Description usual = default_description(*arguments);
  for (const auto text : {&Description::account, &Description::project, &Description::queue, &Description::shell,
                          &Description::group, &Description::mail_points, &Description::mail_users}) {
    if ((description.*text).empty()) description.*text = usual.*text;
  }
  if (description.join == Join::none) description.join = usual.join;
  if (!description.rerunnable) description.rerunnable = usual.rerunnable;
  description.resources.merge(usual.resources);
  description.extras.merge(usual.extras);
}

void check_array(const Site& site, Description& description) {
  if (!description.array) return;
  for (const char* name : {"max_job_array_size", "max_array_size"}) {
    const std::string* most = find_in(site.options, name);
    if (most != nullptr && description.array->tasks.size() > parse_count(*most))
      refuse("the server's {} is {}", name, *most);
  }
  if (const std::string* most = find_in(site.options, "max_slot_limit"); most != nullptr && parse_count(*most) > 0) {
    if (description.max_running > parse_count(*most)) refuse("the server's max_slot_limit is {}", *most);
    description.max_running = description.max_running.value_or(parse_count(*most));
  }
}

/// PBS lets anybody state a high priority, which must not put their jobs ahead of everybody else's.
void bound_priority(Command& command, Job& job) {
  if (job.demand.priority <= 0 || command.is_operator()) return;
  job.demand.priority = 0;
  command.advise("a priority above 0 is recorded, but counts only if an operator gives it");
}

JobId submit(Command& command, const Submission& submission) {
  const Site& site = command.site();
  Job job{.description = submission.description};
  Description& description = job.description;
  add_default_arguments(site, description);
  job.demand = demand_of(owner_for(command, description), description);
  description.rerunnable = description.rerunnable.value_or(!description.interactive);
  if (description.interactive) give_terminal(command, description);
  bound_priority(command, job);
  check_array(site, description);
  check_staging(description);
  name_output_files(site, description, JobId{command.state().next_job});

  std::string queue = queue_in_destination(site, description.queue);
  if (queue.empty()) queue = site.default_queue;
  if (queue.empty()) refuse(Kind::unknown_queue, "No default queue specified");
  description.extras[std::string(extra::first_queue)] = queue_named(site, queue).name;
  enqueue(command, job, queue_named(site, queue));
  if (!job.demand.service.empty() && service_of(ranking_of(site), job.demand) != job.demand.service)
    command.advise(fmt::format("qos {} has no effect, because no QLIST or QDEF in maui.cfg grants it to this job",
                               job.demand.service));
  const std::vector<Successor> successors = read_dependencies(command, job);
  const JobId id = admit(command, std::move(job), submission);
  link_successors(command, id, successors);
  return id;
}

void interact(Command& command, JobId id, const std::string& name) {
  if (!command.call.submission.value().accepted) command.out("qsub: waiting for job {} to start\n", name);
  attach_to_job(
      command, id, [name](Command& started) { started.out("qsub: job {} ready\n\n", name); },
      [name](Command& ended, const Outcome& outcome) {
        if (!outcome.message.empty()) ended.err("qsub: {}\n", outcome.message);
        ended.out("\nqsub: job {} completed\n", name);
      });
}

void block(Command& command, JobId id) {
  command.replies.emplace_back(Accepted{id});
  command.watched = id;
  command.then([id](Command& waiting) {
    const std::shared_ptr<const Job> job = find_job(waiting.backend, id);
    if (job && !job->ended) return Next::wait;
    if (!job || job->failed.empty()) return Next::done;
    const auto runs = latest_runs(waiting.backend, *job, job->failed.lowest(1));
    const bool exited = !runs.empty() && runs.begin()->second.outcome.exit_code != 0;
    waiting.status = exited ? runs.begin()->second.outcome.exit_code : 3;
    if (!exited)
      waiting.err("qsub: job {} {}\n", number(id),
                  runs.empty() ? "was ended: " + job->remark : describe_end(runs.begin()->second));
    return Next::done;
  });
}

void set_holds(Command& command, const Target& target, const std::string& letters) {
  flag::check_letters(letters, "uosn");
  const JobId id = target.job->id;
  const IndexSet tasks = target.tasks();
  for (const auto& [letter, hold] : {std::pair('s', Hold::system), {'o', Hold::operators}, {'u', Hold::user}}) {
    const bool on = contains(letters, letter);
    if (on == target.job->has_hold(hold, tasks.front())) continue;
    command.require_right_to(hold);
    command.backend.apply(event::SetHold{id, tasks, hold, on});
  }
}

void alter(Command& command, const Target& target, const Options& options) {
  std::vector<Option> flags = options.given;
  std::erase_if(flags, [](const Option& option) { return option.name == "h" || option.name == "t"; });
  const Job& before = *target.job;
  if (target.task && !flags.empty()) refuse("an array is altered as a whole, not one task of it");
  for (const Option& option : flags) {
    if (before.waiting.empty() && contains(std::array{"o", "e", "j", "k", "S", "v"}, option.name)) {
      refuse(Kind::wrong_state, "-{} cannot be changed while the job runs", option.name);
    }
  }
  Job job = altered(command, before, flags);
  if (const auto limit = options.value("t")) {
    if (!job.is_array() || !contains(*limit, '%')) refuse("-t takes a new limit for an array, as in -t %5");
    job.description.max_running = parse_count(cut(*limit, '%').second, 1);
    check_array(command.site(), job.description);
  }
  if (options.has("p")) bound_priority(command, job);
  name_output_files(command.site(), job.description, job.id);
  check_staging(job.description);
  if (options.has("l") || options.has("W") || options.has("n")) reassess(command, job);
  const Limits& old = before.demand.request.limits;
  const Limits& now = job.demand.request.limits;
  const auto raised = [](const std::optional<Amount>& from, const std::optional<Amount>& to) {
    return from && (!to || to > from);
  };
  if (!before.running.empty() &&
      (raised(old.walltime, now.walltime) || raised(old.cpu_time, now.cpu_time) || raised(old.memory, now.memory))) {
    command.require_operator();
  }
  std::vector<Successor> successors;
  if (setting_or(job.description.extras, extra::depend) != setting_or(before.description.extras, extra::depend)) {
    successors = read_dependencies(command, job);
  }
  if (const auto letters = options.value("h")) set_holds(command, target, *letters);
  amend(command, job);
  link_successors(command, job.id, successors);
}

}  // namespace

void qsub(Command& command, const Options& /*options*/) {
  const std::optional<JobId> earlier = submitted_before(command);
  const Submission& submission = command.call.submission.value();
  const JobId id = earlier ? *earlier : submit(command, submission);
  const Description& description = submission.description;
  const std::string name =
      fmt::format("{}{}.{}", number(id), description.array ? "[]" : "", command.site().server_name);
  if (description.interactive) return interact(command, id, name);
  if (!description.extras.contains(extra::quiet) && !submission.accepted) command.out("{}\n", name);
  if (description.extras.contains(extra::block)) block(command, id);
}

void qalter(Command& command, const Options& options) {
  if (options.has("v")) command.environment();
  for_each_target(command, options, [&](const Target& target) { alter(command, target, options); });
}

void qmove(Command& command, const Options& options) {
  if (options.operands.empty()) refuse(Kind::usage, "no destination is named");
  const std::string destination = queue_in_destination(command.site(), options.operands[0]);
  for_each_target(
      command, {.operands = {options.operands.begin() + 1, options.operands.end()}}, [&](const Target& target) {
        Job job = *target.job;
        if (!job.running.empty()) refuse(Kind::wrong_state, "job {} is running", number(job.id));
        if (job.description.dialect == Dialect::sge)
          refuse("job {} was written for sge; move it with qalter -q", number(job.id));
        enqueue(command, job,
                queue_named(command.site(), destination.empty() ? command.site().default_queue : destination));
        amend(command, job);
      });
}

void route_waiting_jobs(Command& command) {
  // False if the job has to go on waiting.
  const auto route = [&](Job job) {
    Queue queue = queue_named(command.site(), job.demand.queue);
    queue.enabled = true;  // the job is in it already
    queue.from_route_only = false;
    try {
      enqueue(command, job, queue);
      if (job.demand.queue == queue.name) return false;
      amend(command, job);
    } catch (const Refusal& refusal) {
      if (refusal.kind() == Kind::queue_full) return false;
      command.backend.apply(event::Cancel{job.id, job.tasks(), fmt::format("the server ({})", refusal.what())});
    }
    return true;
  };
  std::vector<Demand> classes;
  const Backlog& backlog = command.state().backlog;
  for (const auto& [parties, claimant] : backlog.claimants()) {
    const Queue* queue = find_named(command.site().queues, claimant.classes.begin()->first.queue);
    if (queue == nullptr || !queue->routes.value_or(false) || !queue->started.value_or(false)) continue;
    for (const auto& [demand, jobs] : claimant.classes) classes.push_back(demand);
  }
  for (const Demand& demand : classes) {
    for (const JobClass* jobs = backlog.find_class(demand); jobs != nullptr; jobs = backlog.find_class(demand)) {
      if (!route(*command.state().find_job(jobs->head().id))) break;
    }
  }
}

}  // namespace oneq::pbs
