#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

namespace oneq {

/// One line in the daemon's log, which is its standard error.
void log_line(std::string_view text);
/// The same, at the level of a warning.
void log_problem_line(std::string_view text);

template <class... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_problem(fmt::format_string<Args...> format, Args&&... args) {
  log_problem_line(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace oneq
