#pragma once

#include "base/home.hpp"
#include "base/system.hpp"

namespace oneq {

/// Serves the server at the other end of `link` until that goes. Running jobs stay, for the next agent to find.
void run_agent(const Home& home, Descriptor link);

/// Waits for the home's agent to exit. False if it has not after `patience`.
bool await_agent_exit(const Home& home, Milliseconds patience);

}  // namespace oneq
