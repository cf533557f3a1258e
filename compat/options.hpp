#pragma once

#include <optional>
#include <string_view>

#include "model/units.hpp"

namespace oneq {

enum class OptionStyle {
  /// `-al nodes=1` and `-lnodes=1`, before or after the operands.
  letters,
  /// `-cwd -pe mpi 4`, before or after the operands.
  words
};

struct Option {
  std::string name;
  Names values;
};

struct Options {
  std::vector<Option> given;
  Names operands;
  /// If `--` was given: how many of the operands came before it.
  std::optional<std::size_t> separated;

  [[nodiscard]] bool has(std::string_view name) const;
  /// That of the last one given; empty for an optional value that was left out.
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  /// The comma-separated items of every one given.
  [[nodiscard]] Names list(std::string_view name) const;
};

/// `known` names the flags, with blanks between them. Each `:` after a name stands for a value, and `?` for an
/// optional one; a lone `+` makes the first operand end the flags. Any other flag is refused by name.
Options read_options(const Names& arguments, std::string_view known, OptionStyle style);

/// Whether an argument is one of the flags of `shortest` or more letters, which could pass for a cluster of single
/// ones.
bool has_word_flag(const Names& arguments, std::string_view known, std::size_t shortest);

}  // namespace oneq
