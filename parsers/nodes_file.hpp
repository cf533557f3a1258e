#pragma once

#include <string_view>

#include "model/node.hpp"

namespace oneq {

struct NodeEntry {
  std::string name;
  Declaration declared;
  /// Attributes that only tuned the original's daemons, as written.
  Names inert;
  std::size_t line = 0;
};

inline constexpr std::size_t max_nodes = 200'000;
inline constexpr std::uint32_t max_node_slots = 1'000'000;

std::vector<NodeEntry> parse_nodes_file(std::string_view text, std::string_view file);

/// `text` with only the changes that make it declare `nodes`: comments, order and untouched lines stay.
std::string rewrite_nodes_file(std::string_view text, const std::vector<NodeEntry>& nodes);

void check_node_name(std::string_view name);
void check_property(std::string_view name);

}  // namespace oneq
