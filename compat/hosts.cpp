#include "compat/hosts.hpp"

#include "compat/resources.hpp"
#include "crypto/crypto.hpp"
#include "model/host_index.hpp"
#include "parsers/nodes_file.hpp"
#include "parsers/values.hpp"

namespace oneq {
namespace {

/// The entries of the lists are kept as options, one for each host.
std::string option_prefix(std::string_view list) { return fmt::format("{} host ", list); }

bool is_own_machine(const State& state, const std::string& host) {
  const Machine* machine = state.find_machine(host);
  return same_host(host, state.site.server_name) ||
         (machine != nullptr && machine->up() && machine->agent->name.empty());
}

void unlist(Site& site, std::string_view list, const Names& hosts) {
  const std::string prefix = option_prefix(list);
  HostIndex<bool> given;
  for (const std::string& host : hosts) given.add(host, true);
  std::erase_if(site.options, [&](const auto& option) {
    return option.first.starts_with(prefix) && given.contains(option.first.substr(prefix.size()));
  });
}

bool is_torque_submit_host(const State& state, const std::string& host) {
  const Settings& options = state.site.options;
  const auto names_it = [&](const std::string& pattern) { return host_matches(pattern, host); };
  return std::ranges::any_of(split(setting_or(options, "submit_hosts"), ", "), names_it) ||
         (parse_boolean(setting_or(options, "allow_node_submit", "False")) && state.find_machine(host) != nullptr);
}

Member enrol(Backend& backend, const JoinRequest& join, Time now) {
  Registry registry(backend.store());
  if (join.token.empty() || join.user) refuse("the server does not know this machine's key");
  const Token token = registry.check_token(join.token, now);
  check_node_name(join.name);
  if (!token.only_name.empty() && token.only_name != join.name) refuse("the token is for {} alone", token.only_name);
  const State& state = backend.state();
  const Machine* declared = state.find_machine(join.name);
  Member member{declared != nullptr ? declared->node.name : join.name,
                digest(join.key),
                token.id,
                "",
                join.transient,
                join.login_only};
  if (registry.has_member_like(member.name) || is_own_machine(state, member.name) ||
      same_host(member.name, "localhost")) {
    refuse("the name {0} belongs to another machine; if that is gone, a manager frees it with `oneq nodes remove {0}`",
           member.name);
  }
  if (is_listed_host(state, admin_hosts, member.name) || token.for_submit_hosts) {
    Site site = state.site;
    // Whatever was granted to an earlier bearer of the name, a token grants no manager's rights.
    unlist(site, admin_hosts, {member.name});
    if (token.for_submit_hosts) set_listed_hosts(site, submit_hosts, {member.name}, true);
    backend.apply(event::Reconfigure{.site = std::move(site)});
  }
  return member;
}

void erase_mentions(Site& site, const std::string& host) {
  const auto is_it = [&](const std::string& name) { return same_host(name, host); };
  const auto erase_from = [&](auto&... by_name) {
    (std::erase_if(by_name, [&](const auto& entry) { return is_it(entry.first); }), ...);
  };
  for (HostGroup& group : site.host_groups) std::erase_if(group.members, is_it);
  std::erase_if(site.virtual_nodes, is_it);
  for (Queue& queue : site.queues) {
    if (queue.hosts) std::erase_if(*queue.hosts, is_it);
    for (Names* names : {&queue.disabled_hosts, &queue.suspended_hosts}) std::erase_if(*names, is_it);
    erase_from(queue.failed_hosts, queue.sequence.overrides, queue.slots.overrides, queue.refuses_batch.overrides,
               queue.refuses_immediate.overrides, queue.environments.overrides, queue.resources.overrides,
               queue.load_thresholds.overrides, queue.subordinates.overrides, queue.calendar.overrides,
               queue.allowed_sets.overrides, queue.denied_sets.overrides, queue.projects.overrides,
               queue.denied_projects.overrides);
    for (auto& [name, setting] : queue.maximum) erase_from(setting.overrides);
    for (auto& [name, setting] : queue.options) erase_from(setting.overrides);
  }
  for (const std::string_view list : {submit_hosts, admin_hosts}) unlist(site, list, {host});
}

}  // namespace

bool is_listed_host(const State& state, std::string_view list, const std::string& host) {
  const std::string prefix = option_prefix(list);
  const Settings& options = state.site.options;
  if (const std::string* exact = find_in(options, prefix + host)) return *exact == "y";
  for (auto option = options.lower_bound(prefix); option != options.end() && option->first.starts_with(prefix);
       ++option) {
    if (same_host(std::string_view(option->first).substr(prefix.size()), host)) return option->second == "y";
  }
  return is_own_machine(state, host) || (list == submit_hosts && is_torque_submit_host(state, host));
}

Names listed_hosts(const State& state, std::string_view list) {
  std::set<std::string> hosts{state.site.server_name};
  for (const auto& [id, machine] : state.machines) hosts.insert(machine.node.name);
  const std::string prefix = option_prefix(list);
  for (const auto& [name, value] : state.site.options) {
    if (name.starts_with(prefix)) hosts.insert(name.substr(prefix.size()));
  }
  std::erase_if(hosts, [&](const std::string& host) { return !is_listed_host(state, list, host); });
  return {hosts.begin(), hosts.end()};
}

void set_listed_hosts(Site& site, std::string_view list, const Names& hosts, bool listed) {
  unlist(site, list, hosts);
  HostIndex<bool> done;
  for (const std::string& host : Names(hosts.rbegin(), hosts.rend())) {
    if (!done.contains(host)) site.options.emplace(option_prefix(list) + host, listed ? "y" : "n");
    done.add(host, true);
  }
}

bool root_may_submit_from(const Site& site, const std::string& host) {
  return AccessList{true, split(setting_or(site.options, "acl_roots"), ", ")}.admits("root", host, site.server_name);
}

bool may_vouch_for(const State& state, const std::string& agent, const Account& user) {
  if (is_listed_host(state, admin_hosts, agent)) return true;
  const bool is_privileged = user.uid == 0 && !root_may_submit_from(state.site, agent);
  if (!is_privileged && is_listed_host(state, submit_hosts, agent)) return true;
  const Machine* machine = state.find_machine(agent);
  return machine != nullptr && std::ranges::any_of(machine->runs, [&](const RunKey& key) {
           return state.find_job(key.job)->demand->owner == user.name;
         });
}

Member authenticate(Backend& backend, const JoinRequest& join, const std::string& address, Time now) {
  Registry registry(backend.store());
  const Machine* machine = backend.state().find_machine(join.name);
  std::optional<Member> member = registry.member(machine != nullptr ? machine->node.name : join.name);
  if (member && member->key_digest.empty())
    refuse("the key of {0} has been revoked; a manager frees the name with `oneq nodes remove {0}`", member->name);
  const bool is_known = member && same_secret(member->key_digest, digest(join.key));
  if (!is_known) member = enrol(backend, join, now);
  if (!join.user && (std::exchange(member->address, address) != address || !is_known)) registry.put(*member);
  return *member;
}

event::Reconfigure welcome(const State& state, const Names& hosts, std::uint32_t slots, const Names& groups) {
  event::Reconfigure change;
  for (const std::string& host : hosts) {
    if (state.find_machine(host) == nullptr)
      change.nodes.push_back({.name = host, .declared = {.slots = std::clamp(slots, 1U, max_node_slots)}});
  }
  const Queue* usual = find_named(state.site.queues, state.site.default_queue);
  // Copying the site for each of a thousand machines is avoided where they join through @allhosts anyway.
  const bool joins_unasked =
      change.nodes.empty() || usual == nullptr || !usual->hosts || contains(*usual->hosts, all_hosts_group);
  if (joins_unasked && groups.empty()) return change;
  Site& site = change.site.emplace(state.site);
  for (const std::string& written : groups) {
    const std::string name = written.starts_with('@') ? written : "@" + written;
    check_object_name(name.substr(1));
    if (find_named(site.host_groups, name) == nullptr) site.host_groups.push_back({name});
    Names& members = find_named(site.host_groups, name)->members;
    if (name != all_hosts_group) set_members(members, hosts, true);
  }
  if (joins_unasked) return change;
  Names missing = names_of(change.nodes);
  set_members(missing, resolve_hosts(site, *usual->hosts), false);
  set_members(*find_named(site.queues, usual->name)->hosts, missing, true);
  return change;
}

void settle(Backend& backend, const Member& member, const Hello& hello) {
  if (!member.login_only) backend.apply(welcome(backend.state(), {member.name}, hello.slots, hello.groups));
}

void remove_host(Backend& backend, const std::string& name, const std::optional<std::string>& gone_because) {
  event::Reconfigure change{.site = backend.state().site};
  erase_mentions(*change.site, name);
  const std::optional<NodeId> id = backend.state().node_names.find_exact(name);
  if (id) change.removed = {*id};
  backend.apply(std::move(change));
  if (id && gone_because && backend.state().machines.contains(*id)) backend.apply(event::NodeGone{*id, *gone_because});
  if (!id || gone_because) backend.dismiss(name, {name + " has been taken out of the cluster", true});
}

}  // namespace oneq
