#pragma once

#include <sys/types.h>

#include <set>

#include "base/home.hpp"
#include "model/run.hpp"

namespace oneq {

/// A variable in the environment of each of a run's processes.
Settings::value_type mark_of(const Home& home, const RunKey& key);

/// The processes below this one. A supervisor is its job's subreaper, so none can leave by daemonising.
class ProcessTree {
 public:
  /// What the living processes use now, and what they have used.
  struct Sample {
    Milliseconds cpu_time{};
    Amount memory = 0;
    Amount virtual_memory = 0;
  };

  /// Pages that processes share count once if the plain sum would pass `memory_limit`.
  Sample sample(std::optional<Amount> memory_limit);
  static void signal(int number);

  /// For a run whose supervisor has died: kills whatever bears its mark or is in its session, and their children.
  static void kill_orphans(const Home& home, const RunKey& key, pid_t session);

 private:
  /// Processes that are known not to be the job's, and need not be read again for a sample.
  std::set<pid_t> strangers_;
};

}  // namespace oneq
