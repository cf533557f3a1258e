#pragma once

#include "compat/personality.hpp"
#include "parsers/nodes_file.hpp"

namespace oneq::testing {

/// The core and the scheduler, driven by hand.
struct Rig {
  explicit Rig(const std::string& nodes_file, Hardware hardware = {.memory = 8 * gibibyte}) {
    restore(state, {new_site(Dialect::torque, "head")}, now);
    event::Reconfigure nodes;
    for (const NodeEntry& entry : parse_nodes_file(nodes_file, "nodes"))
      nodes.nodes.push_back({.name = entry.name, .declared = entry.declared});
    const Names names = names_of(nodes.nodes);
    apply(std::move(nodes));
    apply(event::AgentJoined{{"", names, std::move(hardware), "boot"}});
  }

  Effects apply(Event event) {
    Effects effects;
    oneq::apply(state, std::move(event), now, effects);
    if (on_effects) on_effects(effects);
    return effects;
  }

  void change_site(const std::function<void(Site&)>& change) {
    Site site = state.site;
    change(site);
    apply(event::Reconfigure{.site = std::move(site)});
  }

  JobId submit(Request request, Proposal job = {}) {
    const JobId id{state.next_job};
    job.demand = {.owner = "ada", .queue = "batch", .request = std::move(request)};
    apply(event::Submit{std::move(job)});
    return id;
  }

  void schedule() {
    for (bool started = true; std::exchange(started, false);) {
      Scheduler::Pass pass(scheduler, now);
      for (; auto start = pass.next(); started = true) apply(std::move(*start));
    }
  }

  /// Submits and schedules, and says where the job went.
  std::string hosts_for(Request request) {
    const JobId id = submit(std::move(request));
    schedule();
    const Run* run = state.find_run(id, 0);
    return run != nullptr ? join(run->allocation.hosts(), " ") : "waits";
  }

  Time now{Seconds{1'000'000}};
  State state;
  Scheduler scheduler{state};
  std::function<void(const Effects&)> on_effects;
};

}  // namespace oneq::testing
