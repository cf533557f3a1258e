// Grid Engine's tickets and urgency, as weights of the one ranking.
#pragma once

#include "model/site.hpp"

namespace oneq::sge {

/// The tree is kept as one option: a line of `path=shares` for each node, parents first.
inline constexpr std::string_view tree_option = "share tree";

struct TreeNode {
  /// With the root's name first, and slashes.
  std::string name;
  std::uint32_t shares = 0;

  [[nodiscard]] std::string_view parent() const { return std::string_view(name).substr(0, name.rfind('/') + 1); }
  [[nodiscard]] std::string own_name() const { return name.substr(parent().size()); }
  [[nodiscard]] bool is_child_of(const TreeNode& other) const { return parent() == other.name + "/"; }
};
using Tree = std::vector<TreeNode>;

Tree tree_of(const Site& site);

/// From the scheduler's configuration, the users' and projects' shares, the share tree and the complexes' urgencies.
Ranking derive_ranking(const Site& site);

}  // namespace oneq::sge
