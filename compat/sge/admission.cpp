#include "compat/sge/admission.hpp"

#include <unordered_set>

#include "compat/explainer.hpp"
#include "compat/hosts.hpp"
#include "compat/pbs/access.hpp"
#include "compat/pbs/defaults.hpp"
#include "compat/pbs/limits.hpp"
#include "compat/reserving.hpp"
#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/configuration.hpp"
#include "compat/sge/extras.hpp"
#include "parsers/values.hpp"

namespace oneq::sge {
namespace {

using Kind = Refusal::Kind;

/// What of a job's flags counts in the order of the queue.
void set_standing(Command& command, Proposal& job) {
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

}  // namespace

bool is_on(const Description& description, std::string_view key) { return setting_or(description.extras, key) == "y"; }

void check_owner(const Command& command, const Account& owner) {
  const Site& site = command.site();
  if (command.remote_host.empty() && !is_listed_host(command.state(), submit_hosts, site.server_name))
    refuse(Kind::forbidden, "host \"{}\" is no submit host", site.server_name);
  if (owner.uid < parse_count(configured(site, "min_uid")) || owner.gid < parse_count(configured(site, "min_gid"))) {
    refuse(Kind::forbidden, "job rejected: your user or group id is below the cluster's min_uid or min_gid");
  }
  const std::string enforced = lower(configured(site, "enforce_user"));
  if (enforced != "auto" && parse_boolean(enforced) && find_named(site.users, owner.name) == nullptr) {
    refuse(Kind::forbidden, "job rejected: user {} is not known to the cluster (qconf -auser)", owner.name);
  }
  for (const auto& [key, own_only] : {std::pair("max_jobs", false), {"max_u_jobs", true}}) {
    const std::uint32_t most = parse_count(configured(site, key));
    const auto counts = [&, own = own_only](const auto& /*queue*/, const std::string& user, const auto&... /*others*/) {
      return !own || user == owner.name;
    };
    if (most > 0 && command.state().tally.sum(counts).jobs >= most)
      refuse(Kind::queue_full, "job rejected: only {} jobs are allowed ({})", most, key);
  }
}

void settle_project(const Site& site, Proposal& job) {
  std::string& name = job.description.project;
  if (name.empty()) {
    const UserRecord* user = find_named(site.users, job.demand.owner);
    name =
        user != nullptr ? setting_or(user->options, "default_project") : configured(site, "auto_user_default_project");
    if (upper(name) == "NONE") name.clear();
  }
  job.demand.project = name;
  const Project* project = find_named(site.projects, name);
  const bool is_enforced = parse_boolean(configured(site, "enforce_project"));
  if (name.empty() && is_enforced)
    refuse("job rejected: no project assigned to job{}",
           job.description.dialect == Dialect::torque ? "; a manager can give you a default_project with qconf -muser"
                                                      : "");
  // PBS Pro's projects need no defining.
  if (!name.empty() && project == nullptr && (is_enforced || job.description.dialect == Dialect::sge))
    refuse("job rejected: project \"{}\" does not exist", name);
  if (project != nullptr && !admits(site, project->access, job.demand))
    refuse(Kind::forbidden, "job rejected: no access to project \"{}\" for user \"{}\"", name, job.demand.owner);
}

void bound_array(const Site& site, Description& description) {
  if (!description.array) return;
  const std::uint32_t most_tasks = parse_count(configured(site, "max_aj_tasks"));
  if (most_tasks > 0 && description.array->tasks.size() > most_tasks)
    refuse("job rejected: You try to submit a job with more than {} tasks", most_tasks);
  if (const std::uint32_t most = parse_count(configured(site, "max_aj_instances")); most > 0) {
    description.max_running = std::min(most, description.max_running.value_or(most));
  }
}

void interpret(Command& command, Proposal& job) {
  const Site& site = command.site();
  Description& description = job.description;
  settle_project(site, job);
  const Names order = split(setting_or(description.extras, extra::resource_order), ",");
  description.extras.erase(std::string(extra::resource_order));
  normalise_resources(site, description.resources, order);
  normalise_resources(site, description.soft_resources, order);
  job.demand.request = make_request(command.layout(), description);
  set_standing(command, job);
  const std::string host = setting_or(description.resources, "hostname", "*");
  if (host.find_first_of("*?[|&!(@") == std::string::npos && command.state().find_machine(host) == nullptr &&
      !is_listed_host(command.state(), "admin", host)) {
    refuse("can't resolve hostname \"{}\"", host);
  }
  if (!description.array && description.max_running) refuse("-tc is for arrays, and there is no -t");
  bound_array(site, description);
  pbs::check_array(site, description);
  pbs::avoid_closed_queues(command, job);
}

void find_dependencies(const Command& command, Proposal& job) {
  job.dependencies.clear();
  for (const auto& [key, on] :
       {std::pair(extra::hold_jobs, Dependency::On::end), {extra::hold_tasks, Dependency::On::same_task}}) {
    std::unordered_set<JobId> seen{job.id};
    for (const std::string& word : split(setting_or(job.description.extras, key), ", ")) {
      if (job.id != JobId{} && job_number(word) == job.id)
        refuse("denied: job \"{}\" may not be its own jobnet predecessor", word);
      for (const Selection& parent : select_jobs(command, word, {job.demand.owner})) {
        const auto& own = job.description.array;
        const auto& theirs = command.state().find_job(parent.job)->outline.array;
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

bool validate(Command& command, const Demand& demand, const std::string& level) {
  if (level == "n" && !command.call.wants_advice) return true;
  std::optional<std::string> reason = impossibility(command.backend, demand);
  if (!reason && level == "p" &&
      !command.backend.scheduler().allocate(demand, command.now, command.now, Conditions::present)) {
    reason = join(demand_reasons(command.backend, demand, command.now, command.now), "\n");
  }
  if (level == "v" || level == "p") {
    if (reason) {
      command.out("{}\nverification: no suitable queues\n", *reason);
    } else {
      command.out("verification: found suitable queue(s)\n");
    }
    command.status = reason ? 1 : 0;
    return false;
  }
  if (reason && level == "e") refuse(Kind::impossible, "error: no suitable queues: {}", *reason);
  if (reason && level == "w") command.err("warning: no suitable queues: {}\n", *reason);
  if (reason && level == "n") command.advise("as the cluster is now, this job can never start: " + *reason);
  return true;
}

std::optional<JobId> submit(Command& command, const Submission& submission) {
  check_owner(command, command.caller);
  pbs::check_server_access(command.site(), command.caller.name, command.host());
  Proposal job{.description = submission.description, .demand = demand_of(command.caller, submission.description)};
  Description& description = job.description;
  if (description.priority > 0) command.require_operator();

  const bool for_a_person = description.is_command && description.script_name.empty();
  if (description.interactive &&
      parse_boolean(setting_or(description.extras, extra::pseudo_terminal, for_a_person ? "y" : "n")))
    give_terminal(command, description);
  interpret(command, job);
  pbs::check_room(command, {}, job);
  find_dependencies(command, job);
  if (job.demand.request.immediate && (description.hold || !job.dependencies.empty()))
    refuse("an immediate job (-now y) cannot be held");
  if (is_on(description, extra::verify)) {
    const auto demand = std::make_shared<const Demand>(job.demand);
    print_job_details(command, {.outline = outline_of(description), .demand = demand, .dependencies = job.dependencies},
                      description);
    return std::nullopt;
  }
  if (!validate(command, job.demand, setting_or(description.extras, extra::validation, "n"))) return std::nullopt;
  return admit(command, std::move(job), submission);
}

void announce(Command& command, JobId id, const Description& description) {
  std::string name = std::to_string(number(id));
  if (const auto& array = description.array)
    name += fmt::format(".{}-{}:{}", array->first, array->index_of(array->tasks.back()), array->step);
  if (is_on(description, extra::terse)) return command.out("{}\n", name);
  command.out("Your job{} {} (\"{}\") has been submitted\n", description.array ? "-array" : "", name, description.name);
}

}  // namespace oneq::sge
