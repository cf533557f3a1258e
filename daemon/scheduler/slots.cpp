#include "daemon/scheduler/placement.hpp"

namespace oneq {
namespace {

/// The free cores of each socket or domain, the group with the fewest first.
std::vector<IndexSet> free_by(std::uint32_t Core::*group, const std::vector<Core>& cores, const IndexSet& free) {
  std::map<std::uint32_t, IndexSet> groups;
  for (const Index core : free.elements()) groups[cores[core].*group] |= IndexSet::of(core);
  std::vector<IndexSet> sorted;
  sorted.reserve(groups.size());
  for (auto& [name, members] : groups) sorted.push_back(std::move(members));
  std::ranges::stable_sort(sorted, {}, &IndexSet::size);
  return sorted;
}

/// The tightest group that holds `count`; failing that, whole groups from the roomiest down.
template <class Choose>
IndexSet best_fit(std::vector<IndexSet> groups, std::uint64_t count, const Choose& choose_within) {
  IndexSet chosen;
  while (count > 0 && !groups.empty()) {
    const auto fitting = std::ranges::lower_bound(groups, count, {}, &IndexSet::size);
    if (fitting != groups.end()) return chosen | choose_within(*fitting, count);
    chosen |= groups.back();
    count -= groups.back().size();
    groups.pop_back();
  }
  return chosen;
}

/// A job that preempts stands on its victims' slots, under numbers of its own. Where the slots that are really free
/// do not suffice, those of the youngest preemptible runs are added.
IndexSet without_preempted(const State& state, const Machine& machine, const IndexSet& unused, std::uint64_t wanted) {
  const Index size = machine.node.declared.slots;
  const IndexSet taken_over = state.slots_taken_over(machine);
  IndexSet free = (unused & IndexSet::first_n(State::first_preempting_slot(size))) - taken_over;
  const IndexSet in_layer = IndexSet::between(unused.front() / size * size, unused.front() / size * size + size - 1);
  if (state.layout().host(machine.node.id).layered && (free & in_layer).size() >= wanted) return free;
  free = free & IndexSet::first_n(size);
  std::multimap<Time, const Run*, std::greater<>> victims;
  for (const RunKey& key : machine.runs) {
    if (is_preemptible(ranking_of(state.site), *state.find_job(key.job)->demand))
      victims.emplace(state.runs.at(key).started, &state.runs.at(key));
  }
  for (const auto& [started, run] : victims) {
    for (const Share& share : run->allocation.shares) {
      for (const Index slot :
           share.node == machine.node.id ? (share.slots - taken_over).elements() : std::vector<Index>{}) {
        if (free.size() < wanted && slot < size)
          free |= IndexSet::of(State::first_preempting_slot(size) + slot) & unused;
      }
    }
  }
  return free.size() >= wanted ? free : unused;
}

}  // namespace

CoreAddress address_of(const std::vector<Core>& cores, Index core) {
  const auto first_of_socket = std::ranges::find(cores, cores[core].socket, &Core::socket);
  return {cores[core].socket, static_cast<std::uint32_t>(core - (first_of_socket - cores.begin()))};
}

IndexSet cores_in_pattern(const std::vector<Core>& cores, const IndexSet& free, const CorePattern& pattern) {
  IndexSet starts = pattern.fixed.empty() ? free : IndexSet{};
  for (const Index core : free.elements()) {
    if (std::ranges::count(pattern.fixed, address_of(cores, core)) > 0) starts |= IndexSet::of(core);
  }
  if (pattern.fixed.size() > 1) return starts.size() == pattern.count ? starts : IndexSet{};
  if (pattern.fixed.empty() && pattern.step == 1)
    return free.size() >= pattern.count ? closest_cores(cores, free, pattern.count) : IndexSet{};
  for (const Index start : starts.elements()) {
    IndexSet row;
    for (Index core = start; row.size() < pattern.count && free.contains(core); core += pattern.step)
      row |= IndexSet::of(core);
    if (row.size() == pattern.count) return row;
  }
  return {};
}

IndexSet closest_cores(const std::vector<Core>& cores, const IndexSet& free, std::uint64_t count) {
  const auto lowest = [](const IndexSet& domain, std::uint64_t wanted) { return domain.lowest(wanted); };
  const auto by_domain = [&](const IndexSet& among, std::uint64_t wanted) {
    return best_fit(free_by(&Core::domain, cores, among), wanted, lowest);
  };
  const std::vector<IndexSet> domains = free_by(&Core::domain, cores, free);
  if (!domains.empty() && domains.back().size() >= count) return by_domain(free, count);
  return best_fit(free_by(&Core::socket, cores, free), count, by_domain);
}

void choose_slots(const State& state, const Demand& demand, Allocation& allocation) {
  const Request& request = demand.request;
  struct Taken {
    IndexSet slots;
    IndexSet gpus;
  };
  std::map<NodeId, Taken> taken;
  for (Share& share : allocation.shares) {
    const Machine& machine = state.machines.at(share.node);
    const Node& node = machine.node;
    const Chunk& chunk = request.chunks[share.chunk];
    Taken& busy = taken.try_emplace(share.node, Taken{machine.busy_slots, machine.busy_gpus}).first->second;
    const std::uint64_t count = std::uint64_t{share.pieces} * chunk.slots;

    // Slot n stands on core n modulo the number of cores, so a node with more slots than cores shares them evenly.
    const Index layer_start = state.layout().instance_of(share).layer * node.declared.slots;
    IndexSet free = IndexSet::between(layer_start, unbounded) - busy.slots;
    if (state.layout().has_preemption) free = without_preempted(state, machine, free, count);
    if (node.hardware) {
      const std::vector<Core>& cores = node.hardware->cores;
      const IndexSet own_cores = IndexSet::first_n(std::min<Index>(node.declared.slots, cores.size()));
      if (request.cores) share.slots = cores_in_pattern(cores, free & own_cores, *request.cores).lowest(count);
      share.slots |= closest_cores(cores, (free & own_cores) - share.slots, count - share.slots.size());
    }
    share.slots |= (free - share.slots).lowest(count - share.slots.size());
    share.gpus = (IndexSet::first_n(unbounded) - busy.gpus).lowest(std::uint64_t{share.pieces} * chunk.gpus);
    busy.slots |= share.slots;
    busy.gpus |= share.gpus;
  }
}

}  // namespace oneq
