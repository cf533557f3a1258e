#pragma once

#include "daemon/agent/process_tree.hpp"
#include "protocol/messages.hpp"

namespace oneq {

using Instant = std::chrono::steady_clock::time_point;

/// Samples what a run uses, and compares that with its limits. Acting on the verdict is for the caller.
class UsageWatch {
 public:
  struct Excess {
    Outcome::Cause cause;
    /// For the job's error file.
    std::string notice;
  };

  /// The launch's limits may change while it runs.
  explicit UsageWatch(const Launch& launch) : launch_(launch) {}

  /// The job's own program has started, and the walltime counts from now.
  void begin();
  [[nodiscard]] Amount walltime(Instant now) const;
  void note(const UsedElsewhere& used) { elsewhere_[used.agent] = used; }

  /// Empty if no sample is due. `report` counts the CPU time of ended processes only, and its peaks are raised.
  std::optional<Progress> sample(Report& report, Instant now);
  /// The first hard limit that has been reached.
  [[nodiscard]] std::optional<Excess> excess(Instant now) const;
  /// The signal to warn with, the first time that a soft limit has been reached.
  std::optional<int> take_warning(Instant now);
  /// When one of those three may next have something to say. A run that is stopping has no hard limits.
  [[nodiscard]] Instant next_look(bool is_stopping) const;

 private:
  /// On all of the job's machines, as of their last samples.
  [[nodiscard]] Amount cpu_time() const;
  [[nodiscard]] Amount memory() const;

  const Launch& launch_;
  ProcessTree processes_;
  Instant began_ = std::chrono::steady_clock::now();
  Instant next_sample_;
  Milliseconds sampled_cpu_time_{};
  Amount sampled_memory_ = 0;
  ByName<UsedElsewhere> elsewhere_;
  bool warned_ = false;
};

}  // namespace oneq
