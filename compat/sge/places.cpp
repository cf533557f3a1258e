#include "compat/sge/places.hpp"

#include <span>

#include "compat/sge/commands.hpp"
#include "compat/sge/complexes.hpp"
#include "compat/sge/root.hpp"
#include "parsers/requests.hpp"

namespace oneq::sge {
namespace {

std::string value_text(const Resource& complex, const Value& value, bool in_queue) {
  if (complex.type == ValueType::text || complex.type == ValueType::host) return value.text;
  if (complex.type == ValueType::size) return scaled_size(value.amount);
  if (complex.type == ValueType::duration) return print_duration(value.amount);
  return in_queue && complex.type != ValueType::real ? fmt::format("{:.0f}", value.amount)
                                                     : fmt::format("{:.6f}", value.amount);
}

/// The least that is left of a consumable at any level, or else the most local value.
std::optional<std::pair<std::string, Value>> stated_value(const State& state, const Instance& instance,
                                                          const Resource& complex) {
  using Kind = Meter::Kind;
  const Layout& layout = state.layout();
  const Host& host = layout.host(instance);
  const bool consumable = complex.consumed != Resource::Consumed::no && complex.relation != Relation::exclusive;
  std::optional<std::pair<std::string, Value>> best;
  const auto consider = [&](char level, const Value* stated, const Meter& meter) {
    if (stated == nullptr) return;
    const Value left{stated->amount - (consumable ? state.ledger().used(meter) : 0), stated->text};
    if (!best || !consumable || left.amount <= best->second.amount) best = {{level, consumable ? 'c' : 'f'}, left};
  };
  consider('g', find_in(state.site.global_resources, complex.name),
           {.kind = Kind::global_resource, .name = complex.name});
  consider('h', find_in(host.node().resources, complex.name), {Kind::node_resource, instance.host, 0, complex.name});
  if (instance.queue == nullptr) return best;
  consider('q', find_in(host.setting(instance.queue->resources), complex.name),
           queue_meter(layout, instance, Kind::queue_resource, complex.name));
  if (complex.name == counted::slots) {
    const Value in_queue{static_cast<Amount>(instance.slots)};
    const Value on_host{static_cast<Amount>(host.node().declared.slots)};
    consider('h', &on_host, {Kind::node_slots, instance.host, instance.layer});
    consider('q', &in_queue, queue_meter(layout, instance, Kind::queue_slots));
  }
  return best;
}

std::optional<ResourceLine> resource_line(const State& state, const Instance& instance, const Resource& complex) {
  const Layout& layout = state.layout();
  const Host& host = layout.host(instance);
  const bool in_queue = instance.queue != nullptr;
  const std::string& name = complex.name;
  if (const auto stated = stated_value(state, instance, complex))
    return {{stated->first, name, value_text(complex, stated->second, in_queue)}};
  if (name == "arch") return {{"hl", name, host_architecture(host)}};
  if (const auto amount = host_amount(layout, host, name); amount && !host.machine->sensed.contains(name)) {
    return {{"hl", name, value_text(complex, {*amount}, in_queue)}};
  }
  if (const auto sensed = layout.value(instance, name))
    return {{host.machine->sensed.contains(name) ? "hl" : "gl", name, value_text(complex, *sensed, in_queue)}};
  if (!in_queue) return std::nullopt;
  if (name == "qname" || name == "hostname")
    return {{"qf", name, name == "qname" ? instance.queue->name : host.node().name}};
  if (name == "seq_no") return {{"qf", name, std::to_string(instance.sequence)}};
  if (limit_key(name).empty()) return std::nullopt;
  const auto* limit = find_in(instance.queue->maximum, limit_key(name));
  const std::optional<Value> most = limit != nullptr ? host.setting(*limit) : std::nullopt;
  return {{"qf", name, most ? value_text(complex, *most, true) : "infinity"}};
}

std::vector<const Instance*> sorted_by_name(std::vector<const Instance*> instances) {
  std::ranges::sort(instances, {}, [](const Instance* instance) {
    return std::tie(instance->sequence, instance->queue->name, instance->host);
  });
  return instances;
}

}  // namespace

std::vector<const Instance*> instances_by_name(const Layout& layout) {
  std::vector<const Instance*> all;
  all.reserve(layout.instances.size());
  for (const Instance& instance : layout.instances) all.push_back(&instance);
  return sorted_by_name(std::move(all));
}

std::vector<const Instance*> instances_matching(const State& state, const std::string& word) {
  const Layout& layout = state.layout();
  Condition named;
  try {
    named = queue_condition(layout.site(), word);
  } catch (const Refusal& refusal) {
    if (refusal.kind() != Refusal::Kind::unknown_queue) throw;
    return {};
  }
  const Machine* only = state.find_machine(cut(word, '@').second);
  std::vector<const Instance*> instances;
  for (const Host& host : only != nullptr ? std::span(&layout.host(only->node.id), 1) : std::span(layout.hosts)) {
    for (const std::uint32_t index : host.instances) {
      if (layout.holds(named, layout.instances[index])) instances.push_back(&layout.instances[index]);
    }
  }
  return sorted_by_name(std::move(instances));
}

std::vector<const Instance*> chosen_instances(const Command& command, const Options& options) {
  const Layout& layout = command.layout();
  Condition filter;
  if (options.has("q")) filter.require(queue_condition(command.site(), join(options.list("q"), ",")));
  if (options.has("l")) filter.require(resource_filter(layout, join(options.list("l"), ",")));
  const std::vector<const ParallelEnvironment*> environments =
      matching_environments(command.site(), options.list("pe"));
  const Bitmap admitted = PlaceFinder(layout).meeting(filter);
  std::vector<Demand> users;
  for (const std::string& user : options.list("U"))
    users.push_back({.owner = user, .group = find_account(user).value_or(Account{}).primary_group()});
  const auto is_chosen = [&](const Instance& instance) {
    const auto offered = [&](const ParallelEnvironment* environment) { return offers(layout, instance, *environment); };
    const auto has_access = [&](const Demand& user) {
      return exclusion(layout, user, {}, instance) != Exclusion::no_access;
    };
    return admitted[layout.index_of(instance)] && (!options.has("pe") || std::ranges::any_of(environments, offered)) &&
           (!options.has("qs") ||
            instance_state(command.state(), instance).find_first_of(*options.value("qs")) != std::string::npos) &&
           (!options.has("U") || std::ranges::any_of(users, has_access));
  };
  std::vector<const Instance*> chosen = instances_by_name(layout);
  std::erase_if(chosen, [&](const Instance* instance) { return !is_chosen(*instance); });
  return chosen;
}

std::string instance_name(const Layout& layout, const Instance& instance) {
  return instance.queue->name + "@" + layout.host(instance).node().name;
}

std::string queue_option(const Layout& layout, const Instance& instance, std::string_view key) {
  const auto* option = instance.queue != nullptr ? find_in(instance.queue->options, key) : nullptr;
  const std::string text = option != nullptr ? layout.host(instance).setting(*option) : "";
  return equal_ignoring_case(text, "NONE") ? "" : text;
}

std::string queue_type(const Layout& layout, const Instance& instance) {
  const Host& host = layout.host(instance);
  const Queue& queue = *instance.queue;
  const std::string letters = std::string(host.setting(queue.refuses_batch) ? "" : "B") +
                              (host.setting(queue.refuses_immediate) ? "" : "I") +
                              (host.setting(queue.environments).empty() ? "" : "P");
  return letters.empty() ? "N" : letters;
}

std::string instance_state(const State& state, const Instance& instance) {
  const Machine& machine = *state.layout().host(instance).machine;
  const Queue& queue = *instance.queue;
  const bool disabled =
      instance.disabled || machine.node.offline || machine.node.leaving || !queue.started.value_or(false);
  std::string letters;
  for (const auto& [letter, applies] : {std::pair('a', state.overload(instance).has_value()),
                                        {'C', state.calendar_mode(instance) == Calendar::Mode::suspended},
                                        {'D', state.calendar_mode(instance) == Calendar::Mode::off},
                                        {'d', disabled},
                                        {'u', !machine.up()},
                                        {'E', queue.failed_hosts.contains(machine.node.name)},
                                        {'o', instance.is_stand_in},
                                        {'s', instance.suspended},
                                        {'S', state.is_subordinated(instance)}}) {
    if (applies) letters += letter;
  }
  return letters;
}

std::uint32_t slots_used(const State& state, const Instance& instance) {
  std::uint32_t used = 0;
  for (const auto& [run, share] : runs_in(state, instance)) used += share->slots.size();
  return used;
}

std::vector<std::pair<const Run*, const Share*>> runs_in(const State& state, const Instance& instance) {
  std::vector<std::pair<const Run*, const Share*>> found;
  const Machine& machine = *state.layout().host(instance).machine;
  for (const RunKey& key : machine.runs) {
    const Run& run = state.runs.at(key);
    for (const Share& share : run.allocation.shares) {
      if (share.node == machine.node.id && share.queue == instance.queue->name) found.emplace_back(&run, &share);
    }
  }
  return found;
}

std::optional<Amount> host_amount(const Layout& layout, const Host& host, std::string_view name) {
  if (!host.machine->up()) return std::nullopt;
  if (!fact_for(name).empty()) {
    const auto value = layout.value({.host = static_cast<std::uint32_t>(&host - layout.hosts.data())}, fact_for(name));
    return value ? std::optional(value->amount) : std::nullopt;
  }
  const Value* load = host.machine->load ? find_in(*host.machine->load, name) : nullptr;
  return load != nullptr ? std::optional(load->amount) : std::nullopt;
}

std::string host_architecture(const Host& host) {
  const std::optional<Hardware>& hardware = host.node().hardware;
  return hardware ? architecture_name(hardware->architecture) : "-";
}

std::vector<ResourceLine> resource_lines(const State& state, const Instance& instance, const Names& wanted) {
  std::vector<ResourceLine> lines;
  for (const Resource& complex : all_complexes(state.site)) {
    if (!wanted.empty() && !contains(wanted, complex.name) && !contains(wanted, complex.shortcut)) continue;
    if (auto line = resource_line(state, instance, complex)) lines.push_back(std::move(*line));
  }
  return lines;
}

void qselect(Command& command, const Options& options) {
  const std::vector<const Instance*> chosen = chosen_instances(command, options);
  for (const Instance* instance : chosen) command.out("{}\n", instance_name(command.layout(), *instance));
  if (chosen.empty()) command.status = 1;
}

}  // namespace oneq::sge
