#include "daemon/web/metrics.hpp"

#include <prometheus/text_serializer.h>

#include "db/providers.hpp"

namespace oneq {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

class Families {
 public:
  /// Begins a family, to which the values that follow belong. By convention, only counters end in `_total`.
  Families& of(const std::string& name, std::string help) {
    const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    families_.push_back({"oneq_" + name, std::move(help), type});
    return *this;
  }

  Families& add(double value, Labels labels = {}) {
    families_.back().metric.push_back({.label = std::move(labels), .counter = {value}, .gauge = {value}});
    return *this;
  }

  void add(const Occupancy& occupancy) {
    add(occupancy.used, {{"state", "used"}}).add(occupancy.usable - occupancy.used, {{"state", "free"}});
  }

  [[nodiscard]] std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

void add_providers(Families& all, const std::vector<Provider>& providers) {
  all.of("provider_machines", "Machines of each provider, by how far they have come.");
  for (const Provider& provider : providers) {
    for (std::size_t phase = 0; phase < lease_phases.size(); ++phase) {
      all.add(provider.count(static_cast<Lease::Phase>(phase)),
              {{"provider", provider.name}, {"state", lease_phases.at(phase)}});
    }
  }
  all.of("provider_failures", "Failures in a row of each provider.");
  for (const Provider& provider : providers) all.add(provider.failures, {{"provider", provider.name}});
  all.of("provider_paused", "1 while a provider is paused.");
  for (const Provider& provider : providers) all.add(provider.paused ? 1 : 0, {{"provider", provider.name}});
}

}  // namespace

std::string print_metrics(Backend& backend, const Census& census) {
  const State& state = backend.state();
  Families all;
  all.of("build_info", "The server's version.").add(1, {{"version", ONEQ_VERSION}});
  all.of("scheduling", "1 while jobs may start.").add(state.site.scheduling && backend.stoppage().empty() ? 1 : 0);
  all.of("file_problems", "Problems with the nodes file and maui.cfg.")
      .add(static_cast<double>(backend.problems().size()));
  all.of("nodes", "Nodes, by state.");
  for (const auto& [name, count] : census.nodes) all.add(count, {{"state", name}});
  all.of("slots", "Slots that jobs hold, and those free on nodes that take jobs.").add(census.slots);
  all.of("memory_bytes", "Memory that jobs have asked for, and the rest on nodes that take jobs.").add(census.memory);
  all.of("gpus", "GPUs that jobs hold, and those free on nodes that take jobs.").add(census.gpus);
  all.of("jobs", "Unfinished jobs, by queue and state. An array is one job.");
  for (const auto& [queue, states] : census.jobs) {
    for (const auto& [name, count] : states) all.add(count, {{"queue", queue}, {"state", name}});
  }
  all.of("tasks", "Unfinished jobs, with each task of an array counted.")
      .add(census.running_tasks, {{"state", "running"}})
      .add(census.waiting_tasks, {{"state", "waiting"}});
  all.of("longest_wait_seconds", "The longest that a job now waiting has lacked only room.")
      .add(in_seconds(census.longest_wait));
  all.of("jobs_submitted_total", "Job numbers given out.").add(static_cast<double>(state.next_job - 1));
  add_providers(all, ProviderBook(backend.store()).all());
  return all.text();
}

}  // namespace oneq
