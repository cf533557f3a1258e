#include "compat/pbs/access.hpp"

#include "parsers/values.hpp"

namespace oneq::pbs {
namespace {

using Kind = Refusal::Kind;

const std::string& origin_of(const Command& command, const Proposal& job) {
  const Job* known = command.state().find_job(job.id);
  return known != nullptr ? known->submit_host : command.host();
}

void check_origin(const Command& command, const Queue& queue, const Proposal& job) {
  AccessList hosts = switched_list(queue.option("acl_host_enable"), queue.option("acl_hosts"));
  for (std::string& entry : hosts.entries)
    entry.insert(entry.starts_with('+') || entry.starts_with('-') ? 1 : 0, 1, '@');
  if (!hosts.admits(job.demand.owner, origin_of(command, job), command.site().server_name))
    refuse(Kind::forbidden, "queue {} takes no jobs from {}", queue.name, origin_of(command, job));
}

}  // namespace

AccessList switched_list(const std::string& flag, const std::string& entries) {
  return {!flag.empty() && parse_boolean(flag), split(entries, ",")};
}

void check_access(const Command& command, const Queue& queue, const Proposal& job) {
  const Site& site = command.site();
  const Demand& who = job.demand;
  const std::string& origin = origin_of(command, job);
  check_server_access(site, who.owner, origin);
  const bool any_group =
      parse_boolean(queue.option("acl_group_sloppy", setting_or(site.options, "acl_group_sloppy", "False")));
  bool by_group = queue.groups.admits(who.group);
  for (const auto& [group, gid] : any_group ? find_account(who.owner).value_or(Account{}).groups : ByName<gid_t>{}) {
    by_group = by_group || queue.groups.admits(group);
  }
  const bool either = parse_boolean(queue.option("acl_logic_or", setting_or(site.options, "acl_logic_or", "False"))) &&
                      queue.users.enabled == true && queue.groups.enabled == true;
  const bool by_user = queue.users.admits(who.owner, origin, site.server_name);
  if (either ? !by_user && !by_group : !by_user || !by_group) {
    refuse(Kind::forbidden, "user {} of group {} has no access to queue {}", who.owner, who.group, queue.name);
  }
  check_origin(command, queue, job);
}

void check_kind(const Queue& queue, const Description& description) {
  for (const std::string& kind : split(queue.option("disallowed_types"), ",")) {
    const ByName<bool> kinds = job_kinds(description);
    if (const bool* is = find_in(kinds, kind); is != nullptr && *is)
      refuse(Kind::forbidden, "queue {} takes no {} jobs", queue.name, kind);
  }
  const std::string most = queue.option("max_array_size");
  if (description.array && !most.empty() && description.array->tasks.size() > parse_count(most))
    refuse(Kind::impossible, "the max_array_size of queue {} is {}", queue.name, most);
}

ByName<bool> job_kinds(const Description& description) {
  const bool rerunnable = description.rerunnable.value_or(description.dialect != Dialect::sge);
  const bool tolerant = description.extras.contains("fault_tolerant");
  return {{"interactive", description.interactive},
          {"batch", !description.interactive},
          {"rerunable", rerunnable},
          {"nonrerunable", !rerunnable},
          {"fault_tolerant", tolerant},
          {"fault_intolerant", !tolerant},
          {"job_array", description.array.has_value()}};
}

void check_server_access(const Site& site, const std::string& user, const std::string& origin) {
  const AccessList users =
      switched_list(setting_or(site.options, "acl_user_enable"), setting_or(site.options, "acl_users"));
  if (!users.admits(user, origin, site.server_name))
    refuse(Kind::forbidden, "{} is not in the server's acl_users", user);
}

void avoid_closed_queues(Command& command, Proposal& job) {
  const Site& site = command.site();
  const Job* known = command.state().find_job(job.id);
  const auto is_possible = [&] { return command.backend.scheduler().could_ever_start(job.demand); };
  for (const Queue& queue : site.queues) {
    const Condition elsewhere{.kind = Condition::Kind::negation,
                              .operands = {{.kind = Condition::Kind::queue, .name = queue.name}}};
    const auto avoid = [&] {
      for (Chunk& chunk : job.demand.request.chunks) chunk.where.require(elsewhere);
    };
    // What a running job asks for cannot change.
    if (known != nullptr && !known->running.empty()) {
      if (contains(known->demand->request.chunks.front().where.operands, elsewhere)) avoid();
      continue;
    }
    try {
      check_origin(command, queue, job);
      check_kind(queue, job.description);
      // The scheduler keeps to the list as it stands for the server's host.
      const auto admits = [&](const std::string& host) {
        return queue.users.admits(job.demand.owner, host, site.server_name);
      };
      if (admits(site.server_name) && !admits(origin_of(command, job)))
        refuse(Kind::forbidden, "queue {} takes no jobs of {} from {}", queue.name, job.demand.owner,
               origin_of(command, job));
    } catch (const Refusal&) {
      const bool was_possible = is_possible();
      avoid();
      if (was_possible && !is_possible()) throw;
    }
  }
}

}  // namespace oneq::pbs
