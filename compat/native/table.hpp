// What oneq's own listings share.
#pragma once

#include "compat/command.hpp"

namespace oneq::native {

/// The first row is the heading.
void print_table(Command& command, const std::vector<Names>& rows);
/// Padded, and on a terminal in the colour of that state.
std::string state_cell(const Command& command, std::string_view state, std::size_t width);

/// The patterns of one option. Without any, it admits everything.
class Filter {
 public:
  Filter(const Options& options, std::string_view option) : Filter(options.list(option)) {}
  /// Refuses a pattern that fits none of the states.
  static Filter of_states(const Options& options, const Names& states);

  [[nodiscard]] bool is_open() const { return names_.empty(); }
  [[nodiscard]] bool admits(const std::string& name) const;
  [[nodiscard]] bool admits_any(const Names& names) const;

 private:
  explicit Filter(const Names& given);

  /// All that were given, and those of them that have wildcards.
  std::set<std::string> names_;
  Names patterns_;
};

}  // namespace oneq::native
