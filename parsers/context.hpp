// A machine's boot data, in the form of OpenNebula's context.sh: shell assignments, read as data and never run.
#pragma once

#include <string_view>

#include "model/units.hpp"

namespace oneq {

/// Quotes and backslashes work as in a shell; nothing is expanded. Refusals never quote a value, which may be secret.
Settings parse_context(std::string_view text, std::string_view file);
std::string print_context(const Settings& settings);

/// As one word of a POSIX shell.
std::string shell_word(const std::string& text);

}  // namespace oneq
