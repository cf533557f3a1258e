#pragma once

#include "base/system.hpp"

namespace oneq {

/// Children are reaped unasked, a closed socket is an error rather than a signal, and many files may be open.
void become_daemon();
std::size_t open_file_limit();
/// Undoes what a process that started from a daemon would otherwise inherit of the limit on open files.
void restore_open_file_limit();

/// Starts a program of the site's or of oneq's own, found on PATH. `streams` become its descriptors 0, 1, ...;
/// -1 leaves one as it is.
pid_t start_process(const Names& words, const std::vector<int>& streams);

}  // namespace oneq
