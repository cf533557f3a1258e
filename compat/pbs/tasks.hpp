#pragma once

// Starting further processes in a running PBS job.

#include "compat/command.hpp"

namespace oneq::pbs {

/// The share that each line of `$PBS_NODEFILE` stands for.
std::vector<const Share*> node_file_lines(const Description& description, const Request& request, const Run& run);

void pbs_tmrsh(Command& command, const Options& options);
/// As MPI launchers expect of rsh: a shell reads the words. They get the caller's environment too.
void remote_shell(Command& command, const Options& options);
/// What the TM library asks of the server: `count`, `spawn KEY LINE TASK WORDS...` or `signal KEY LINE SIGNAL`.
/// The answers on `news_stream` are `ok NUMBER` and, once a task is over, `end STATUS`.
void serve_tm(Command& command, const Options& options);

}  // namespace oneq::pbs
