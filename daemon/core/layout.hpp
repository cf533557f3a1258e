#pragma once

#include <memory>
#include <set>
#include <unordered_map>

#include "daemon/core/machine.hpp"
#include "model/host_index.hpp"
#include "model/site.hpp"

namespace oneq {

/// A node with the rest of the configuration applied to it.
struct Host {
  const Machine* machine = nullptr;
  /// From the scheduler's configuration file.
  NodeTuning tuning;
  /// From every source.
  std::set<std::string, std::less<>> properties;
  Names groups;
  std::vector<std::uint32_t> instances;
  /// Some of its queues are subordinate to others.
  bool layered = false;

  [[nodiscard]] const Node& node() const { return machine->node; }
  [[nodiscard]] double speed() const { return tuning.speed.value_or(1); }
  [[nodiscard]] std::uint32_t mhz() const { return tuning.mhz.value_or(node().hardware ? node().hardware->mhz : 0); }
  [[nodiscard]] bool has_label(const std::string& label) const;
  /// `pattern` is for a host name or an `@group`.
  [[nodiscard]] bool is(const std::string& pattern) const;

  template <class T>
  [[nodiscard]] const T& setting(const PerHost<T>& setting) const {
    if (setting.overrides.empty()) return setting.value;
    if (const T* own = find_in(setting.overrides, node().name)) return *own;
    for (const std::string& group : groups) {
      if (const T* shared = find_in(setting.overrides, group)) return *shared;
    }
    return setting.value;
  }
};

/// A queue on a host: the places where pieces of jobs go.
struct Instance {
  const Queue* queue = nullptr;
  std::uint32_t host = 0;
  std::uint32_t sequence = 0;
  std::uint32_t slots = 0;
  bool disabled = false;
  bool suspended = false;
  /// How many queues stand above it. Each layer has the node's slots to itself, since upper ones suspend lower ones.
  std::uint32_t layer = 0;
  /// Copied from the node, so that counting room touches little memory.
  std::uint32_t host_slots = 0;
  Amount host_memory = 0;
  /// For a running job whose queue has left the host.
  bool is_stand_in = false;
};

/// The configuration in the form that scheduling needs. It points into the state, and is rebuilt when that changes.
class Layout {
 public:
  Layout(const Site& site, const std::map<NodeId, Machine>& machines, const NodeNames& names,
         const Values& sensed_globally);

  [[nodiscard]] const Site& site() const { return site_; }
  [[nodiscard]] const Values& sensed_globally() const { return sensed_globally_; }
  [[nodiscard]] const Host& host(const Instance& instance) const { return hosts[instance.host]; }
  [[nodiscard]] const Host& host(NodeId id) const { return hosts[host_index_.at(id)]; }
  [[nodiscard]] std::uint32_t index_of(const Instance& instance) const {
    return static_cast<std::uint32_t>(&instance - instances.data());
  }
  [[nodiscard]] std::uint32_t index_of(NodeId id) const { return host_index_.at(id); }
  /// The instance that a running job uses. If its queue has since left the host, a stand-in with no queue.
  [[nodiscard]] Instance instance_of(const Share& share) const;

  /// The queue's value, else the node's, else what was detected or sensed, else the cluster's.
  [[nodiscard]] std::optional<Value> value(const Instance& instance, std::string_view name) const;
  [[nodiscard]] bool holds(const Condition& condition, const Instance& instance) const;
  /// Every property that some node has.
  [[nodiscard]] Names properties() const;
  /// Whether a label can mean nothing but a property or a host: it is no pattern or group.
  [[nodiscard]] bool is_plain_label(const std::string& label) const;
  /// Those for which `Host::is` holds.
  [[nodiscard]] std::vector<std::uint32_t> hosts_named(const std::string& pattern) const;
  [[nodiscard]] const std::vector<std::uint32_t>& hosts_with(std::string_view property) const;
  /// How long a job is expected to hold its resources; absent if that is unknown.
  [[nodiscard]] std::optional<Milliseconds> planned_length(const Request& request) const;

  /// In the order in which the nodes were created.
  std::vector<Host> hosts;
  /// In the order in which jobs try them.
  std::vector<Instance> instances;
  std::vector<RuleSet> limits;
  bool can_suspend = false;
  bool has_preemption = false;
  bool has_load_thresholds = false;

 private:
  void add_hosts(const std::map<NodeId, Machine>& machines, const NodeNames& names);
  void add_instances(const Queue& queue, const NodeNames& names);
  void order_instances();
  void assign_layers(Host& host);
  void collect_limits();
  [[nodiscard]] std::vector<bool> members(const Names& hosts_and_groups, const NodeNames& names) const;

  const Site& site_;
  const Values& sensed_globally_;
  std::unordered_map<NodeId, std::uint32_t> host_index_;
  mutable std::optional<ByName<std::vector<std::uint32_t>>> hosts_by_property_;
  mutable HostIndex<std::uint32_t> hosts_by_name_;
  double slowest_ = 1;
};

/// The walltime, stretched if the site does that for slow nodes.
std::optional<Amount> walltime_on(const Layout& layout, std::optional<Amount> walltime, const Allocation& allocation);

bool compares(Amount asked, Relation relation, Amount offered);

}  // namespace oneq
