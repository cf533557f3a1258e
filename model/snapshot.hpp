#pragma once

#include "model/job.hpp"
#include "model/run.hpp"
#include "model/site.hpp"

namespace oneq {

/// What survives a restart, apart from the history.
struct Snapshot {
  Site site;
  std::vector<Node> nodes;
  std::vector<Job> jobs;
  std::vector<Run> runs;
  std::uint64_t next_job = 1;
  PastUses past_use;
};

}  // namespace oneq
