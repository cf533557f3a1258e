#pragma once

#include <array>
#include <set>
#include <utility>

#include "model/job.hpp"

namespace oneq {

/// How many unfinished jobs and tasks there are, by queue and owner, so that limits on them need not count the jobs.
class Tally {
 public:
  struct Counts {
    std::uint64_t jobs = 0;
    std::uint64_t waiting = 0;
    std::uint64_t running = 0;
  };
  /// Queue, user, group and project.
  using Key = std::array<std::string, 4>;

  /// What one job has added.
  struct Entry {
    Counts* counts = nullptr;
    std::uint32_t waiting = 0;
    std::uint32_t running = 0;
  };

  void update(Entry& entry, const Job& job) {
    if (entry.counts == nullptr)
      ++(entry.counts = &counts_[{job.demand->queue, job.demand->owner, job.demand->group, job.demand->project}])->jobs;
    entry.counts->waiting += job.waiting.size() - std::exchange(entry.waiting, job.waiting.size());
    entry.counts->running += job.running.size() - std::exchange(entry.running, job.running.size());
  }

  static void remove(Entry& entry) {
    if (entry.counts == nullptr) return;
    *entry.counts = {entry.counts->jobs - 1, entry.counts->waiting - entry.waiting,
                     entry.counts->running - entry.running};
    entry = {};
  }

  template <class Matches>
  [[nodiscard]] Counts sum(const Matches& matches) const {
    Counts total;
    for (const auto& [key, counts] : counts_) {
      if (matches(key[0], key[1], key[2], key[3]))
        total = {total.jobs + counts.jobs, total.waiting + counts.waiting, total.running + counts.running};
    }
    return total;
  }

  /// Those who have, or have had, jobs since the server started.
  [[nodiscard]] std::set<std::string> users() const {
    std::set<std::string> names;
    for (const auto& [key, counts] : counts_) names.insert(key[1]);
    return names;
  }

 private:
  std::map<Key, Counts> counts_;
};

}  // namespace oneq
