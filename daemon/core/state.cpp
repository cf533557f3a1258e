#include "daemon/core/state.hpp"

namespace oneq {

State::Derived& State::derived() const {
  if (!derived_) {
    derived_ = std::make_unique<Derived>(Derived{Layout(site, machines, node_names, sensed_globally)});
    for (const auto& [key, run] : runs) {
      derived_->ledger.add(Tab(derived_->layout, jobs.at(key.job).job.demand, run.allocation));
    }
  }
  return *derived_;
}

void State::reconfigured() {
  derived_.reset();
  ++revision;
}

void State::occupy(const Run& run) {
  for (const Share& share : run.allocation.shares) {
    Machine& machine = machines.at(share.node);
    machine.runs.insert(run.key);
    machine.overlapping = machine.overlapping || !(machine.busy_slots & share.slots).empty();
    machine.busy_slots |= share.slots;
    machine.busy_gpus |= share.gpus;
  }
  if (derived_) derived_->ledger.add(Tab(derived_->layout, jobs.at(run.key.job).job.demand, run.allocation));
}

void State::vacate(const Run& run) {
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
  if (derived_) derived_->ledger.remove(Tab(derived_->layout, jobs.at(run.key.job).job.demand, run.allocation));
}

const Machine* State::find_machine(std::string_view name) const {
  const std::optional<NodeId> id = node_names.find(name);
  return id ? &machines.at(*id) : nullptr;
}

const Job* State::find_job(JobId id) const {
  const LiveJob* live = find_in(jobs, id);
  return live != nullptr ? &live->job : nullptr;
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
