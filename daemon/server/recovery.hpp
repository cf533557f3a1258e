#pragma once

#include "daemon/server/cluster.hpp"

namespace oneq {

/// Brings a restored server up to date with what an agent started and finished after the backup was taken.
void replay_journal(Cluster& cluster, const std::string& agent, std::string_view journal);

}  // namespace oneq
