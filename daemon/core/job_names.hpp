#pragma once

#include <set>

#include "model/job.hpp"

namespace oneq {

/// Finds live jobs by their names. It is filled when it is first asked, since most sites never name a job so.
class JobNames {
 public:
  /// A job must stay where it is, and keep its name, from `add` until `remove`.
  void add(const Job& job) {
    if (is_filled_) entries_.emplace(job.outline.name, job.id);
  }
  void remove(const Job& job) { entries_.erase({job.outline.name, job.id}); }

  /// Lowest first.
  template <class LiveJobs>
  std::vector<JobId> find(std::string_view name, const LiveJobs& jobs) {
    if (!std::exchange(is_filled_, true)) {
      for (const auto& [id, live] : jobs) add(live.job);
    }
    std::vector<JobId> ids;
    for (auto entry = entries_.lower_bound({name, {}}); entry != entries_.end() && entry->first == name; ++entry)
      ids.push_back(entry->second);
    return ids;
  }

 private:
  std::set<std::pair<std::string_view, JobId>> entries_;
  bool is_filled_ = false;
};

}  // namespace oneq
