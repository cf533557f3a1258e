#include "daemon/core/layout.hpp"

#include <fmt/format.h>

#include <cmath>
#include <tuple>

#include "daemon/core/parties.hpp"
#include "model/names.hpp"

namespace oneq {
namespace {

void overlay(NodeTuning& tuning, const NodeTuning& more) {
  for (const std::string& property : more.properties) add_once(tuning.properties, property);
  for (const auto& [name, capacity] : more.consumables) tuning.consumables[name] = capacity;
  if (more.speed) tuning.speed = more.speed;
  if (more.mhz) tuning.mhz = more.mhz;
  if (more.partition) tuning.partition = more.partition;
  if (more.sharing) tuning.sharing = more.sharing;
}

Value counted_value(Amount amount) { return {amount, fmt::format("{:.0f}", amount)}; }

std::optional<Value> fact_of(const Host& host, std::string_view name) {
  const Node& node = host.node();
  if (name == fact::partition) return Value{.text = host.tuning.partition.value_or("DEFAULT")};
  if (name == fact::mhz) return counted_value(host.mhz());
  if (name == fact::memory && node.memory) return node.memory;
  if (!node.hardware) return std::nullopt;
  const Hardware& hardware = *node.hardware;
  if (name == fact::memory) return counted_value(hardware.memory);
  if (name == fact::swap) return counted_value(hardware.swap);
  if (name == fact::architecture) return Value{.text = hardware.architecture};
  if (name == fact::system) return Value{.text = "linux"};
  if (hardware.cores.empty()) return counted_value(name == fact::sockets ? 1 : node.declared.slots);
  if (name == fact::sockets) return counted_value(hardware.cores.back().socket - hardware.cores.front().socket + 1);
  if (name == fact::cores) return counted_value(static_cast<Amount>(hardware.cores.size()));
  Amount threads = 0;
  for (const Core& core : hardware.cores) threads += static_cast<Amount>(core.threads.size());
  return counted_value(threads);
}

bool value_meets(const Condition& asked, const std::optional<Value>& offered) {
  if (asked.type == ValueType::boolean) return (asked.value.amount != 0) == (offered && offered->amount != 0);
  if (!offered) return false;
  if (asked.type != ValueType::text && asked.type != ValueType::host) {
    return compares(asked.value.amount, asked.relation, offered->amount);
  }
  const auto matching = [&](const std::string& text) {
    return asked.type == ValueType::host ? host_matches(asked.value.text, text) : matches(asked.value.text, text);
  };
  return std::ranges::any_of(split(offered->text, ","), matching) != (asked.relation == Relation::unequal);
}

/// A ceiling on running jobs, as the one kind of rule.
void add_ceilings(std::vector<RuleSet>& limits, const RunCeilings& ceilings, const std::string& queue) {
  const auto add = [&](std::optional<std::uint32_t> most, RuleFilter Rule::*each, std::string_view whose) {
    if (!most || *most == 0) return;
    Rule rule{
        .name = fmt::format("the {} on running jobs{}", queue.empty() ? "limit" : "limit of queue " + queue, whose),
        .ceilings = {{std::string(counted::jobs), counted_value(*most)}}};
    if (!queue.empty()) rule.queues.patterns = {queue};
    if (each != nullptr) (rule.*each).each = true;
    limits.push_back({.rules = {std::move(rule)}});
  };
  if (!ceilings.together.empty()) {
    Rule rule{.name = "what is available to " + (queue.empty() ? "all jobs" : "queue " + queue),
              .ceilings = ceilings.together};
    if (!queue.empty()) rule.queues.patterns = {queue};
    limits.push_back({.rules = {std::move(rule)}});
  }
  for (const auto& [setting, sets] : ceilings.stated) limits.insert(limits.end(), sets.begin(), sets.end());
  add(ceilings.total, nullptr, "");
  add(ceilings.per_user, &Rule::users, " for each user");
  add(ceilings.per_group, &Rule::groups, " for each group");
}

}  // namespace

bool compares(Amount asked, Relation relation, Amount offered) {
  switch (relation) {
    case Relation::at_most:
      return asked <= offered;
    case Relation::at_least:
      return asked >= offered;
    case Relation::below:
      return asked < offered;
    case Relation::above:
      return asked > offered;
    case Relation::unequal:
      return asked != offered;
    case Relation::equal:
    case Relation::exclusive:
      break;
  }
  return asked == offered;
}

std::optional<Amount> walltime_on(const Layout& layout, std::optional<Amount> walltime, const Allocation& allocation) {
  if (!layout.site().policy.scale_walltime || !walltime) return walltime;
  const auto speed = [&](const Share& share) { return layout.host(share.node).speed(); };
  return *walltime / speed(std::ranges::min(allocation.shares, {}, speed));
}

bool Host::has_label(const std::string& label) const {
  if (properties.contains(label) || is(label)) return true;
  if (is_pattern(label)) {
    return std::ranges::any_of(properties, [&](const std::string& property) { return matches(label, property); });
  }
  return std::ranges::any_of(groups, [&](std::string_view group) { return group.substr(1) == label; });
}

bool Host::is(const std::string& pattern) const {
  if (!pattern.starts_with('@')) return host_matches(pattern, node().name);
  return std::ranges::any_of(groups, [&](const std::string& group) { return matches(pattern, group); });
}

Layout::Layout(const Site& site, const std::map<NodeId, Machine>& machines, const NodeNames& names,
               const Values& sensed_globally)
    : site_(site), sensed_globally_(sensed_globally) {
  add_hosts(machines, names);
  for (const Queue& queue : site.queues) {
    if (!queue.routes.value_or(false)) add_instances(queue, names);
  }
  order_instances();
  for (Host& host : hosts) assign_layers(host);
  collect_limits();
  for (const Host& host : hosts) slowest_ = std::min(slowest_, site.policy.scale_walltime ? host.speed() : 1);
  for (const auto& [party, standings] : ranking_of(site).standings)
    has_preemption =
        has_preemption || std::ranges::any_of(standings, [](const auto& entry) { return entry.second.preempts; });
}

std::vector<bool> Layout::members(const Names& hosts_and_groups, const NodeNames& names) const {
  std::vector<bool> member(hosts.size());
  for (const std::string& name : resolve_hosts(site_, hosts_and_groups)) {
    if (const auto id = names.find(name)) member[host_index_.at(*id)] = true;
  }
  return member;
}

void Layout::add_hosts(const std::map<NodeId, Machine>& machines, const NodeNames& names) {
  const NodeTuning* defaults = find_in(site_.policy.nodes, "");
  hosts.reserve(machines.size());
  for (const auto& [id, machine] : machines) {
    host_index_[id] = static_cast<std::uint32_t>(hosts.size());
    hosts.push_back({&machine, defaults != nullptr ? *defaults : NodeTuning{}});
  }
  for (const auto& [name, tuning] : site_.policy.nodes) {
    if (const auto id = names.find(name)) overlay(hosts[host_index_.at(*id)].tuning, tuning);
  }
  for (const HostGroup& group : site_.host_groups) {
    for (const std::string& name : resolve_hosts(site_, group.members)) {
      if (const auto id = names.find(name)) add_once(hosts[host_index_.at(*id)].groups, group.name);
    }
  }
  for (Host& host : hosts) {
    const Node& node = host.node();
    host.properties.insert(node.declared.properties.begin(), node.declared.properties.end());
    host.properties.insert(host.tuning.properties.begin(), host.tuning.properties.end());
    if (node.hardware) host.properties.insert(node.hardware->properties.begin(), node.hardware->properties.end());
  }
}

void Layout::add_instances(const Queue& queue, const NodeNames& names) {
  const std::vector<bool> serves = queue.hosts ? members(*queue.hosts, names) : std::vector(hosts.size(), true);
  const std::vector<bool> disabled = members(queue.disabled_hosts, names);
  const std::vector<bool> suspended = members(queue.suspended_hosts, names);
  for (std::uint32_t index = 0; index < hosts.size(); ++index) {
    if (!serves[index]) continue;
    const Host& host = hosts[index];
    const Instance instance{&queue,
                            index,
                            host.setting(queue.sequence),
                            host.setting(queue.slots).value_or(host.node().declared.slots),
                            disabled[index],
                            suspended[index],
                            0,
                            host.node().declared.slots,
                            host.node().total_memory().value_or(HUGE_VAL)};
    if (!holds(queue.needs, instance)) continue;
    instances.push_back(instance);
    has_load_thresholds = has_load_thresholds || !host.setting(queue.load_thresholds).empty();
    can_suspend = can_suspend || instance.suspended || !host.setting(queue.subordinates).empty() ||
                  !host.setting(queue.calendar).empty();
  }
}

void Layout::order_instances() {
  const auto preference = [&](const Instance& instance) {
    const Host& on = host(instance);
    std::pair<double, double> merit;
    switch (site_.policy.node_order) {
      case NodeOrder::last:
        merit.first = -static_cast<double>(instance.host);
        break;
      case NodeOrder::fastest:
        merit = {-on.speed(), -static_cast<double>(on.mhz())};
        break;
      case NodeOrder::smallest:
        merit = {on.node().declared.slots, on.node().total_memory().value_or(0)};
        break;
      default:
        break;
    }
    return std::tuple(instance.sequence, merit, instance.host);
  };
  std::ranges::stable_sort(instances, {}, preference);
  for (const Instance& instance : instances) hosts[instance.host].instances.push_back(index_of(instance));
}

void Layout::assign_layers(Host& host) {
  if (!can_suspend) return;
  // Queues that suspend each other never settle on a depth, so the rounds are counted.
  for (std::size_t round = 0; round < host.instances.size(); ++round) {
    for (const std::uint32_t above : host.instances) {
      const Amounts& subordinates = host.setting(instances[above].queue->subordinates);
      for (const std::uint32_t below : host.instances) {
        if (!subordinates.contains(instances[below].queue->name)) continue;
        instances[below].layer = std::max(instances[below].layer, instances[above].layer + 1);
        host.layered = true;
      }
    }
  }
}

void Layout::collect_limits() {
  add_ceilings(limits, site_.ceilings, "");
  for (const Queue& queue : site_.queues) add_ceilings(limits, queue.ceilings, queue.name);
  limits.insert(limits.end(), site_.policy.limits.begin(), site_.policy.limits.end());
  std::ranges::copy_if(site_.quotas, std::back_inserter(limits), &RuleSet::enabled);
}

Instance Layout::instance_of(const Share& share) const {
  for (const std::uint32_t index : host(share.node).instances) {
    if (instances[index].queue->name == share.queue) return instances[index];
  }
  return {.host = host_index_.at(share.node), .is_stand_in = true};
}

std::optional<Value> Layout::value(const Instance& instance, std::string_view name) const {
  const Host& on = host(instance);
  if (name.starts_with(':')) return fact_of(on, name);
  const Values* in_queue = instance.queue != nullptr ? &on.setting(instance.queue->resources) : nullptr;
  for (const Values* values :
       {in_queue, &on.node().resources, &on.tuning.consumables, &on.machine->sensed, on.machine->load.get(),
        &site_.global_resources, &site_.policy.global_consumables, &sensed_globally_}) {
    if (const Value* found = values != nullptr ? find_in(*values, name) : nullptr) return *found;
  }
  return std::nullopt;
}

bool Layout::holds(const Condition& condition, const Instance& instance) const {
  const auto operand_holds = [&](const Condition& operand) { return holds(operand, instance); };
  switch (condition.kind) {
    case Condition::Kind::all:
      return std::ranges::all_of(condition.operands, operand_holds);
    case Condition::Kind::any:
      return std::ranges::any_of(condition.operands, operand_holds);
    case Condition::Kind::negation:
      return std::ranges::none_of(condition.operands, operand_holds);
    case Condition::Kind::label:
      return host(instance).has_label(condition.name);
    case Condition::Kind::host:
      return host(instance).is(condition.name);
    case Condition::Kind::queue:
      return instance.queue != nullptr && matches(condition.name, instance.queue->name);
    case Condition::Kind::value:
      return value_meets(condition, value(instance, condition.name));
    case Condition::Kind::within_limit:
      break;
  }
  const auto* limit = instance.queue != nullptr ? find_in(instance.queue->maximum, condition.name) : nullptr;
  if (limit == nullptr) return true;
  const std::optional<Value>& most = host(instance).setting(*limit);
  return !most || condition.value.amount <= most->amount;
}

bool Layout::is_plain_label(const std::string& label) const {
  return !is_pattern(label) && !label.starts_with('@') && find_named(site_.host_groups, "@" + label) == nullptr;
}

std::vector<std::uint32_t> Layout::hosts_named(const std::string& pattern) const {
  if (!is_pattern(pattern) && !pattern.starts_with('@')) {
    for (std::uint32_t index = hosts_by_name_.empty() ? 0 : hosts.size(); index < hosts.size(); ++index)
      hosts_by_name_.add(hosts[index].node().name, index);
    return hosts_by_name_.all(pattern);
  }
  std::vector<std::uint32_t> found;
  for (std::uint32_t index = 0; index < hosts.size(); ++index) {
    if (hosts[index].is(pattern)) found.push_back(index);
  }
  return found;
}

const std::vector<std::uint32_t>& Layout::hosts_with(std::string_view property) const {
  static const std::vector<std::uint32_t> none;
  if (!hosts_by_property_) {
    hosts_by_property_.emplace();
    for (std::uint32_t index = 0; index < hosts.size(); ++index) {
      for (const std::string& name : hosts[index].properties) (*hosts_by_property_)[name].push_back(index);
    }
  }
  const auto* found = find_in(*hosts_by_property_, property);
  return found != nullptr ? *found : none;
}

std::optional<Milliseconds> Layout::planned_length(const Request& request) const {
  constexpr Amount longest = 1e11;
  if (!request.limits.walltime) return ranking_of(site_).usual_walltime;
  return Milliseconds{std::llround(std::min(*request.limits.walltime / slowest_, longest) * 1000)};
}

Names Layout::properties() const {
  std::set<std::string> configured;
  std::set<std::string> reported;
  for (const Host& each : hosts) {
    for (const std::string& property : each.properties) {
      const bool own =
          contains(each.node().declared.properties, property) || contains(each.tuning.properties, property);
      (own ? configured : reported).insert(property);
    }
  }
  Names all(configured.begin(), configured.end());
  std::ranges::set_difference(reported, configured, std::back_inserter(all));
  return all;
}

}  // namespace oneq
