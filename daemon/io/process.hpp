#pragma once

#include <fmt/format.h>

#include "base/system.hpp"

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

/// Children are reaped unasked, a closed socket is an error rather than a signal, and many files may be open.
void become_daemon();
std::size_t open_file_limit();
/// Undoes what a process that started from a daemon would otherwise inherit of the limit on open files.
void restore_open_file_limit();

/// Starts a program of the site's or of oneq's own, found on PATH. `streams` become its descriptors 0, 1, ...;
/// -1 leaves one as it is.
pid_t start_process(const Names& words, const std::vector<int>& streams);

std::pair<Descriptor, Descriptor> socket_pair();

}  // namespace oneq
