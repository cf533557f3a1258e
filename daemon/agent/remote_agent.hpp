#pragma once

#include "daemon/agent/agent.hpp"

namespace oneq {

struct JoinOptions {
  /// Tried in turn.
  Names servers;
  /// May be empty on a machine that has joined before.
  std::string token;
  std::string name;
  bool transient = false;
  bool login_only = false;
  MachineOptions machine;
};

/// Makes this machine a member of a cluster until it is told to stop or is taken out. Throws if it is refused.
/// `on_briefing` makes the home fit for that cluster's commands.
void run_remote_agent(const Home& home, const JoinOptions& options,
                      const std::function<void(const Briefing&)>& on_briefing);

}  // namespace oneq
