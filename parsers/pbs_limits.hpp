#pragma once

#include "model/units.hpp"

namespace oneq {

/// `[u:ada=4]`: a limit for one user, group or project, for each of them (`PBS_GENERIC`), or with `o` for all together.
struct EntityLimit {
  char kind = 'o';
  /// Empty for each, and for all.
  std::string name;
  std::string value;

  [[nodiscard]] std::string text() const;
};

/// Of two for the same entity, the later stands.
std::vector<EntityLimit> parse_entity_limits(std::string_view text);

}  // namespace oneq
