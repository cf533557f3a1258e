// What the man pages and `--help` say beyond the tables of flags.
#pragma once

#include "compat/dialects.hpp"

namespace oneq {

std::string_view summary_of(std::string_view command);
/// The names of its values, a tab, and its meaning. Empty for a flag that has no entry.
std::string_view meaning_of(std::string_view command, Dialect dialect, std::string_view flag);

}  // namespace oneq
