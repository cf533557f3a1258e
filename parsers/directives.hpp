#pragma once

#include "parsers/lines.hpp"

namespace oneq {

/// How a dialect finds its directives in a script.
struct DirectiveRules {
  std::string prefix;
  /// Indented directives count, they continue after a backslash, and the first command ends them.
  bool header_only = false;
};

struct Directive {
  std::size_t line = 0;
  /// What follows the prefix.
  std::string text;
  /// Why the original would pass over it; empty if it counts.
  std::string_view ignored_because;
};

std::vector<Directive> find_directives(std::string_view script, const DirectiveRules& rules);

/// The script as it can run: without a byte order mark, and with Unix line ends if it was saved with others.
std::string runnable_script(std::string_view script, std::string_view file);

}  // namespace oneq
