#include "compat/native/table.hpp"

#include <fmt/color.h>

namespace oneq::native {

void print_table(Command& command, const std::vector<Names>& rows) {
  const Names& heading = rows.front();
  std::vector<std::size_t> widths(heading.size());
  for (const Names& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const Names& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += heading[column] == "STATE" ? state_cell(command, row[column], widths[column])
                                         : fmt::format("{:{}}", row[column], widths[column]);
      line += "  ";
    }
    command.out("{}\n", trim(line));
  }
}

std::string state_cell(const Command& command, std::string_view state, std::size_t width) {
  using Colour = fmt::terminal_color;
  static const ByName<Colour> colours{
      {"running", Colour::green},   {"busy", Colour::green},       {"full", Colour::green},
      {"queued", Colour::cyan},     {"idle", Colour::cyan},        {"held", Colour::yellow},
      {"deferred", Colour::yellow}, {"suspended", Colour::yellow}, {"stopping", Colour::yellow},
      {"offline", Colour::yellow},  {"draining", Colour::yellow},  {"error", Colour::red},
      {"failed", Colour::red},      {"down", Colour::red},         {"login,down", Colour::red}};
  const Colour* colour = command.call.wants_colour ? find_in(colours, state) : nullptr;
  return fmt::format(colour != nullptr ? fmt::fg(*colour) : fmt::text_style(), "{:{}}", state, width);
}

Filter::Filter(const Names& given) : names_(given.begin(), given.end()) {
  std::ranges::copy_if(given, std::back_inserter(patterns_), is_pattern);
}

Filter Filter::of_states(const Options& options, const Names& states) {
  Names given = options.list("-state");
  for (std::string& pattern : given) {
    pattern = lower(pattern);
    if (std::ranges::none_of(states, [&](const std::string& state) { return matches(pattern, state); }))
      refuse("\"{}\" is not a state; those are {}", pattern, join(states, ", "));
  }
  return Filter(given);
}

bool Filter::admits(const std::string& name) const {
  return is_open() || names_.contains(name) || matches_any(patterns_, name);
}

bool Filter::admits_any(const Names& names) const {
  return std::ranges::any_of(names, [&](const std::string& name) { return admits(name); });
}

}  // namespace oneq::native
