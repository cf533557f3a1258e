#pragma once

#include <functional>

#include "model/job.hpp"
#include "model/run.hpp"
#include "model/site.hpp"

namespace oneq {

/// What survives a restart, apart from the history.
struct Snapshot {
  Site site;
  std::vector<Node> nodes;
  /// Hands over the live jobs one by one, lowest first, since there may be too many to hold twice.
  std::function<void(const std::function<void(Job)>&)> for_each_job;
  std::vector<Run> runs;
  std::uint64_t next_job = 1;
  PastUses past_use;
};

}  // namespace oneq
