// A supervisor's own cgroup v2, which holds its job's processes even once the supervisor has been killed.
#pragma once

#include <optional>
#include <string>

namespace oneq {

/// This process's cgroup, if whoever owns that has marked it as delegated, as systemd does for `Delegate=yes`.
std::optional<std::string> delegated_control_group();

/// Moves this process into a new group beneath a delegated one, and writes its path to `note`. Otherwise does nothing.
void enter_own_control_group(const std::string& note);

/// Kills whatever is in the group that `note` names, if any, and removes both.
void destroy_control_group(const std::string& note);

}  // namespace oneq
