// What the man pages and `--help` say of each flag.
#pragma once

#include "compat/dialects.hpp"

namespace oneq {

struct ExplainedFlag {
  /// With its dash.
  std::string name;
  std::string values;
  std::string meaning;
};

/// Refuses a flag that has no meaning in the tables.
ExplainedFlag explain_flag(std::string_view command, Dialect dialect, std::string_view flag);

}  // namespace oneq
