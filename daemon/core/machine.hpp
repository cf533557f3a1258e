#pragma once

#include <memory>
#include <set>

#include "model/node.hpp"
#include "model/run.hpp"

namespace oneq {

/// The program that speaks for one machine, while it is connected.
struct Agent {
  /// That of its node in lower case, or empty on the server's own machine.
  std::string name;
  Names nodes;
  Hardware hardware;
  std::string boot;
  /// Its state folder.
  std::string home;
  /// As the server sees it; empty on the server's own machine.
  std::string address;
  /// When a machine that is only lent will be taken back.
  std::optional<Time> expires;
};

/// A node, with what is true of it only while the server runs.
struct Machine {
  Node node;
  /// Null while it is down.
  std::shared_ptr<const Agent> agent;
  std::set<RunKey> runs;
  IndexSet busy_slots;
  IndexSet busy_gpus;
  /// The machine's latest load, which all of its virtual nodes share.
  std::shared_ptr<const Values> load;
  /// What the site's own sensors last said.
  Values sensed;
  /// Since the last launch that worked: an entry for each that the node failed, and the owners of the others.
  Names failed_launches;
  /// For a moment after a restore, runs that followed one another may seem to share slots.
  bool overlapping = false;

  [[nodiscard]] bool up() const { return agent != nullptr; }
  [[nodiscard]] bool takes_jobs() const { return up() && !node.offline && !node.leaving; }
};

/// Finds nodes in any letter case, and by a short or a qualified name where that is unambiguous.
class NodeNames {
 public:
  void add(const std::string& name, NodeId id);
  void remove(const std::string& name);
  [[nodiscard]] std::optional<NodeId> find(std::string_view name) const;
  [[nodiscard]] std::optional<NodeId> find_exact(std::string_view name) const;

 private:
  ByName<NodeId> ids_;
};

}  // namespace oneq
