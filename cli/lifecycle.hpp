#pragma once

#include "daemon/server/server.hpp"

namespace oneq {

/// Starts a server in the background, and returns once it takes jobs.
void bring_up(const Home& home, const ServerOptions& options);
/// Stops the home's server and agent, but no job. False if none was running.
bool bring_down(const Home& home);

/// Runs a command against a throwaway cluster, and returns its status.
int run_sandbox(const ServerOptions& options, const Names& command);

/// `qmgr` at a terminal.
int run_qmgr_shell();

}  // namespace oneq
