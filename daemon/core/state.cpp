#include "daemon/core/state.hpp"

#include "model/names.hpp"

namespace oneq {
namespace {

char serves(const Layout& layout, const Instance& instance) {
  return static_cast<char>(layout.host(instance).machine->takes_jobs() && !instance.disabled && !instance.suspended &&
                           instance.queue->started.value_or(false));
}

}  // namespace

void State::build_derived() const {
  derived_ =
      std::make_unique<Derived>(Derived{Layout(site, machines, node_names, sensed_globally), Ledger(machines.size())});
  for (const Instance& instance : derived_->layout.instances)
    derived_->in_service.push_back(serves(derived_->layout, instance));
  for (const auto& [key, run] : runs) enter_in_books(run);
}

const ReservationsInForce& State::in_force() const {
  std::optional<ReservationsInForce>& known = derived().reservations;
  if (known) return *known;
  std::map<NodeId, NodeUse> uses;
  for (auto run = site.policy.standing_reservations.empty() ? runs.end() : runs.begin(); run != runs.end(); ++run) {
    const Allocation& allocation = run->second.allocation;
    for (const Share& share : allocation.shares) {
      NodeUse& use = uses[share.node];
      use.until = std::max(use.until, due(run->first));
      add_once(use.reservations, allocation.reservation);
    }
  }
  return known.emplace(reservations_in_force(layout(), node_names, uses, midnight, weekday));
}

void State::enter_in_books(const Run& run) const {
  const Demand& demand = *jobs.at(run.key.job).job.demand;
  const std::optional<Milliseconds> length = derived_->layout.planned_length(demand.request);
  Time due = length ? run.started + *length : some_day;
  if (const Reservation* own = find_named(site.reservations, demand.reservation)) due = std::min(due, own->end);
  const auto& entry = derived_->entries[run.key] = {Tab(derived_->layout, demand, run.allocation), due};
  derived_->ledger.add(entry.tab, due);
  if (!run.allocation.reservation.empty()) derived_->inside[run.allocation.reservation].add(entry.tab, due);
}

void State::reconfigured() {
  derived_.reset();
  ++revision;
  ++loosenings;
}

void State::note_presence(const Machine& machine) {
  ++revision;
  ++loosenings;
  if (!derived_) return;
  const Layout& built = derived_->layout;
  for (const std::uint32_t place : built.host(machine.node.id).instances)
    derived_->in_service[place] = serves(built, built.instances[place]);
  derived_->reservations.reset();
}

void State::note_readings(bool are_sensed) {
  ++readings;
  if (are_sensed || !derived_ || derived_->layout.has_load_thresholds) ++loosenings;
}

IndexSet State::slots_taken_over(const Machine& machine) const {
  const Index first = first_preempting_slot(machine.node.declared.slots);
  IndexSet slots = machine.busy_slots - IndexSet::first_n(first);
  for (IndexRange& range : slots.ranges) range = {range.first - first, range.last - first};
  return slots;
}

void State::occupy(const Run& run, Time now) {
  Backlog::Parties& payers = payers_[run.key] = Backlog::parties_of(*jobs.at(run.key.job).job.demand);
  payers[static_cast<std::size_t>(Party::queue)] = run.allocation.shares.front().queue;
  payers[static_cast<std::size_t>(Party::service)] = service_of(ranking_of(site), *jobs.at(run.key.job).job.demand);
  fair_share.count(ranking_of(site), payers, static_cast<double>(run.allocation.slots()), now);
  for (const Share& share : run.allocation.shares) {
    Machine& machine = machines.at(share.node);
    machine.runs.insert(run.key);
    machine.overlapping = machine.overlapping || !(machine.busy_slots & share.slots).empty();
    machine.busy_slots |= share.slots;
    machine.busy_gpus |= share.gpus;
  }
  runs_by_agent.emplace(run.agent(), run.key);
  for (const auto& [agent, outpost] : run.outposts) runs_by_agent.emplace(agent, run.key);
  if (derived_) enter_in_books(run);
}

void State::vacate(const Run& run, Time now) {
  ++loosenings;
  fair_share.count(ranking_of(site), payers_.extract(run.key).mapped(), -static_cast<double>(run.allocation.slots()),
                   now);
  for (const Share& share : run.allocation.shares) {
    Machine& machine = machines.at(share.node);
    machine.runs.erase(run.key);
    machine.busy_slots -= share.slots;
    machine.busy_gpus -= share.gpus;
    if (!machine.overlapping) continue;
    for (const RunKey& key : machine.runs) {
      for (const Share& other : runs.at(key).allocation.shares) {
        if (other.node != share.node) continue;
        machine.busy_slots |= other.slots;
        machine.busy_gpus |= other.gpus;
      }
    }
  }
  runs_by_agent.erase({run.agent(), run.key});
  for (const auto& [agent, outpost] : run.outposts) runs_by_agent.erase({agent, run.key});
  if (!derived_) return;
  const auto entry = derived_->entries.extract(run.key);
  derived_->ledger.remove(entry.mapped().tab, entry.mapped().due);
  if (!run.allocation.reservation.empty())
    derived_->inside[run.allocation.reservation].remove(entry.mapped().tab, entry.mapped().due);
}

std::vector<Node> State::nodes() const {
  std::vector<Node> all;
  all.reserve(machines.size());
  for (const auto& [id, machine] : machines) all.push_back(machine.node);
  return all;
}

const Machine* State::find_machine(std::string_view name) const {
  const std::optional<NodeId> id = node_names.find(name);
  return id ? &machines.at(*id) : nullptr;
}

const Job* State::find_job(JobId id) const {
  // Among many jobs, a search of the index misses the cache far less often than one of the map.
  const std::span<const JobIndex::Entry> rest = job_index.from(id);
  return !rest.empty() && rest.front().id == id ? rest.front().job : nullptr;
}

const Run* State::find_run(JobId id, Index task) const {
  const auto found = runs.lower_bound({id, task, 0});
  return found != runs.end() && found->first.job == id && found->first.task == task ? &found->second : nullptr;
}

Calendar::Mode State::calendar_mode(const Instance& instance) const {
  const auto* mode = find_in(calendar_modes, layout().host(instance).setting(instance.queue->calendar));
  return mode != nullptr ? *mode : Calendar::Mode::on;
}

bool State::is_subordinated(const Instance& instance) const {
  const Host& host = layout().host(instance);
  if (!host.layered) return false;
  return std::ranges::any_of(host.instances, [&](std::uint32_t index) {
    const Instance& above = layout().instances[index];
    const Amount* threshold = find_in(host.setting(above.queue->subordinates), instance.queue->name);
    if (threshold == nullptr) return false;
    const Amount used = ledger().used(queue_meter(layout(), above, Meter::Kind::queue_slots));
    return used > 0 && used >= (*threshold > 0 ? *threshold : above.slots);
  });
}

bool State::is_suspended(const Instance& instance) const {
  return layout().can_suspend && instance.queue != nullptr &&
         (instance.suspended || calendar_mode(instance) == Calendar::Mode::suspended || is_subordinated(instance));
}

std::optional<std::string> State::overload(const Instance& instance) const {
  for (const auto& [name, threshold] : layout().host(instance).setting(instance.queue->load_thresholds)) {
    const std::optional<Value> load = layout().value(instance, name);
    if (!load) continue;
    // What is free runs short from above; everything else grows too high.
    const auto resource = std::ranges::find(site.resources, name, &Resource::name);
    const Relation usual = name.ends_with("_free") ? Relation::at_most : Relation::at_least;
    if (compares(load->amount, resource != site.resources.end() ? resource->relation : usual, threshold.amount)) {
      return name;
    }
  }
  return std::nullopt;
}

}  // namespace oneq
