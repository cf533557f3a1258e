#include "daemon/providers/sketch.hpp"

#include "compat/hosts.hpp"

namespace oneq {
namespace {

/// Until one has joined, a node is taken to have any memory, and to be the same sort of machine as the server.
Hardware hardware_of(const Provider& provider, const State& real) {
  if (provider.seen_hardware) return *provider.seen_hardware;
  constexpr Amount plenty = gibibyte * mebibyte;
  Hardware guess{.memory = provider.shape.memory.value_or(plenty), .properties = provider.shape.properties};
  if (const auto* own = find_in(real.agents, "")) {
    guess.architecture = (*own)->hardware.architecture;
    guess.system = (*own)->hardware.system;
  }
  return guess;
}

}  // namespace

Sketch::Sketch(const State& real, Snapshot part, Time now) : real_(real), now_(now) {
  part.site = real.site;
  part.next_job = real.next_job;
  // Nodes that exist must fill up before imaginary ones are touched.
  part.site.policy.node_order = NodeOrder::first;
  part.site.order_by_load = false;
  restore(state, std::move(part), now);
  for (auto& [id, machine] : state.machines) {
    const Machine& original = real.machines.at(id);
    machine.agent = original.agent;
    machine.load = original.load;
    machine.sensed = original.sensed;
  }
  state.sensed_globally = real.sensed_globally;
  state.calendar_modes = real.calendar_modes;
  state.measured = real.measured;
  state.midnight = real.midnight;
  state.weekday = real.weekday;
  state.reconfigured();
}

Names Sketch::imagine(const Provider& provider, std::uint32_t count) {
  Names names;
  // No real node can have such a name, so no job can ask for one.
  while (names.size() < count) names.push_back(provider.node_name(fmt::format("~{}", ++imagined_)));
  if (names.empty()) return names;
  Agent agent{.name = names.front(), .nodes = names, .hardware = hardware_of(provider, real_), .boot = "imagined"};
  if (const std::optional<Seconds> lifetime = usable_lifetime(provider)) agent.expires = now_ + *lifetime;
  const Value all_free{agent.hardware.memory};
  Effects unheeded;
  apply(state, welcome(state, names, provider.shape.cores, provider.shape.groups), now_, unheeded);
  apply(state, event::AgentJoined{std::move(agent)}, now_, unheeded);
  apply(state, event::LoadReported{names, {{"mem_free", all_free}, {"virtual_free", all_free}}}, now_, unheeded);
  return names;
}

std::optional<Seconds> usable_lifetime(const Provider& provider) {
  const std::optional<Seconds> whole = provider.seen_lifetime ? provider.seen_lifetime : provider.shape.lifetime;
  // A machine that is ordered for a job must still suit it when it has been slow to join.
  return whole ? std::optional(*whole - std::min(*whole / 10, Seconds{60})) : std::nullopt;
}

}  // namespace oneq
