#pragma once

// Other programs that a command runs, as the user.

#include <optional>

#include "model/units.hpp"

namespace oneq {

/// Returns its process id.
int start_program(const Names& words, int input, int output);
/// What the program prints for `input`, unless it fails.
std::optional<std::string> run_filter(const Names& words, std::string_view input);

/// The text as it is after `$EDITOR` has had it.
std::string edit_text(std::string_view text);

/// The status that a shell would give for a child, once it has ended.
int wait_for_child(int child);

/// If SIGINT or SIGTERM ends this program, it first runs that one, which prints to standard error.
void run_if_interrupted(Names words);

}  // namespace oneq
