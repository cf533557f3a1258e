#pragma once

#include <optional>

#include "model/index_set.hpp"
#include "model/units.hpp"

namespace oneq {

struct Core {
  std::uint32_t socket = 0;
  /// Cores of one domain share their last cache and their NUMA node.
  std::uint32_t domain = 0;
  IndexSet threads;
  bool operator==(const Core&) const = default;
};

/// What a node's agent reports.
struct Hardware {
  /// Empty on a virtual node, whose cores are nominal.
  std::vector<Core> cores;
  Amount memory = 0;
  Amount swap = 0;
  std::uint32_t mhz = 0;
  std::uint32_t gpus = 0;
  std::string architecture;
  std::string system;
  /// CPU features and the like.
  Names properties;
  bool operator==(const Hardware&) const = default;
};

/// Who may use a queue, a host or a parallel environment.
struct Access {
  /// Names of user sets.
  Names allowed;
  Names denied;
  Names projects;
  Names denied_projects;
};

/// What a line of the nodes file says about a node.
struct Declaration {
  std::uint32_t slots = 1;
  std::optional<std::uint32_t> gpus;
  Names properties;
  bool operator==(const Declaration&) const = default;
};

struct Node {
  NodeId id{};
  std::string name;
  Declaration declared;
  /// Replaces the detected memory.
  std::optional<Value> memory;
  /// Its values and capacities of the site's resources.
  Values resources;
  Access access;
  std::optional<Hardware> hardware;
  bool offline = false;
  std::string note;
  /// Taken out while busy: it takes no more jobs, and goes with its last one.
  bool leaving = false;
  /// Settings that only a dialect reads.
  Settings options;

  /// Those that were detected, or else its slots.
  [[nodiscard]] std::size_t cores() const {
    return hardware && !hardware->cores.empty() ? hardware->cores.size() : declared.slots;
  }
  [[nodiscard]] std::uint32_t gpus() const { return declared.gpus.value_or(hardware ? hardware->gpus : 0); }
  [[nodiscard]] std::optional<Amount> total_memory() const {
    if (memory) return memory->amount;
    return hardware ? std::optional(hardware->memory) : std::nullopt;
  }
};

}  // namespace oneq
