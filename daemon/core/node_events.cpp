#include "daemon/core/transition.hpp"
#include "model/names.hpp"
#include "model/refusal.hpp"

namespace oneq {

void Transition::check(const event::Reconfigure& change) const {
  const Site& site = change.site ? *change.site : state_.site;
  const auto check_node = [&](const Node& node) {
    for (const auto& [name, value] : node.resources) {
      if (find_named(site.resources, name) != nullptr) continue;
      refuse("node {} refers to resource \"{}\", which would not exist", node.name, name);
    }
  };
  std::ranges::for_each(change.nodes, check_node);
  if (change.next_job && *change.next_job < state_.next_job) {
    refuse("job numbers up to {} have been given out", state_.next_job - 1);
  }
  if (!change.site) return;
  validate(site);
  if (names_of(site.resources) != names_of(state_.site.resources)) {
    for (const auto& [id, machine] : state_.machines) check_node(machine.node);
  }
  for (const Queue& queue : state_.site.queues) {
    if (find_named(site.queues, queue.name) != nullptr) continue;
    // The jobs of a reservation's queue go with it.
    const auto own = std::ranges::find(state_.site.reservations, queue.name, &Reservation::queue);
    if (own != state_.site.reservations.end() && find_named(site.reservations, own->name) == nullptr) continue;
    const auto waits_in_it = [&](const auto& entry) { return entry.second.job.demand->queue == queue.name; };
    const auto runs_in_it = [&](const auto& entry) {
      return std::ranges::count(entry.second.allocation.shares, queue.name, &Share::queue) > 0;
    };
    if (std::ranges::any_of(state_.jobs, waits_in_it) || std::ranges::any_of(state_.runs, runs_in_it)) {
      refuse(Refusal::Kind::wrong_state, "queue {} still has jobs", queue.name);
    }
  }
}

void Transition::on(event::Reconfigure& change) {
  check(change);
  Names ended;
  for (const Reservation& reservation : state_.site.reservations) {
    if (change.site && find_named(change.site->reservations, reservation.name) == nullptr)
      ended.push_back(reservation.name);
  }
  state_.reconfigured();
  if (change.site) state_.site = std::move(*change.site);
  if (change.next_job) state_.next_job = *change.next_job;
  effects_.site_changed = effects_.site_changed || change.site || change.next_job;
  remove_nodes(change.removed);
  for (Node& node : change.nodes) put_node(std::move(node));
  state_.suspensions_are_stale = true;
  end_reservations(ended);
  effects_.reschedule = true;
}

void Transition::end_reservations(const Names& ended) {
  if (ended.empty()) return;
  for (auto& [id, live] : state_.jobs) {
    if (contains(ended, live.job.demand->reservation))
      on(event::Cancel{id, live.job.tasks(), "the end of reservation " + live.job.demand->reservation});
  }
}

void Transition::expire_reservations() {
  const auto has_ended = [&](const Reservation& reservation) { return reservation.end <= now_; };
  if (std::ranges::none_of(state_.site.reservations, has_ended)) return;
  event::Reconfigure change{.site = state_.site};
  for (const Reservation& reservation : state_.site.reservations) {
    if (has_ended(reservation)) remove_reservation(*change.site, reservation.name);
  }
  on(change);
}

void Transition::put_node(Node node) {
  if (const auto known = state_.node_names.find_exact(node.name)) {
    node.id = *known;
  } else {
    const auto last = state_.machines.empty() ? 0U : static_cast<std::uint32_t>(state_.machines.rbegin()->first);
    node.id = NodeId{last + 1};
    state_.node_names.add(node.name, node.id);
    if (HostGroup* everyone = find_named(state_.site.host_groups, all_hosts_group)) {
      everyone->members.push_back(node.name);
      effects_.site_changed = true;
    }
  }
  Machine& machine = state_.machines[node.id];
  machine.node = std::move(node);
  effects_.nodes.insert(machine.node.id);
  attach(machine);
}

void Transition::remove_nodes(const std::vector<NodeId>& ids) {
  Names gone;
  for (const NodeId id : ids) {
    Machine& machine = state_.machines.at(id);
    if (machine.node.leaving && !machine.runs.empty()) continue;
    machine.node.leaving = true;
    effects_.nodes.insert(id);
    if (!machine.runs.empty()) continue;
    state_.reconfigured();
    state_.node_names.remove(gone.emplace_back(machine.node.name));
    state_.machines.erase(id);
  }
  if (HostGroup* everyone = gone.empty() ? nullptr : find_named(state_.site.host_groups, all_hosts_group)) {
    set_members(everyone->members, gone, false);
    effects_.site_changed = true;
  }
  std::ranges::move(gone, std::back_inserter(effects_.removed_nodes));
}

}  // namespace oneq
