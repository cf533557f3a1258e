#pragma once

#include "daemon/agent/agent.hpp"

namespace oneq {

struct JoinOptions {
  /// Tried in turn.
  Names servers;
  /// May be empty on a machine that has joined before.
  std::string token;
  std::string name;
  bool login_only = false;
  /// Leave after this long with neither a server nor anything to tell one.
  std::optional<Seconds> patience;
  MachineOptions machine;
};

/// Makes this machine a member of a cluster until it is told to stop or is taken out. Throws if it is refused.
/// `on_briefing` makes the home fit for that cluster's commands.
void run_remote_agent(const Home& home, const JoinOptions& options,
                      const std::function<void(const Briefing&)>& on_briefing);

}  // namespace oneq
