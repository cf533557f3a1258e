#include "daemon/core/job_index.hpp"

#include <algorithm>

namespace oneq {

void JobIndex::add(const Job& job) {
  if (by_name_) by_name_->emplace(job.outline.name, &job);
  if (row_.empty() || row_.back().id < job.id) return row_.push_back({job.id, &job});
  const auto place = std::ranges::lower_bound(row_, job.id, {}, &Entry::id);
  if (place->id == job.id) {
    place->job = &job;
    --gone_;
  } else {
    row_.insert(place, {job.id, &job});
  }
}

void JobIndex::remove(const Job& job) {
  // Before it is marked, since a job that is being altered is added again at once.
  if (gone_ > row_.size() / 2) {
    std::erase_if(row_, [](const Entry& entry) { return entry.job == nullptr; });
    gone_ = 0;
  }
  if (by_name_) by_name_->erase({job.outline.name, &job});
  std::ranges::lower_bound(row_, job.id, {}, &Entry::id)->job = nullptr;
  ++gone_;
}

std::span<const JobIndex::Entry> JobIndex::from(JobId first) const {
  return {std::ranges::lower_bound(row_, first, {}, &Entry::id), row_.end()};
}

std::vector<const Job*> JobIndex::named(std::string_view name, bool or_longer) const {
  std::vector<const Job*> jobs;
  if (name.empty() && or_longer) {
    for (const Entry& entry : row_) {
      if (entry.job != nullptr) jobs.push_back(entry.job);
    }
    return jobs;
  }
  if (!by_name_) {
    by_name_.emplace();
    for (const Job* job : named("", true)) by_name_->emplace(job->outline.name, job);
  }
  for (auto entry = by_name_->lower_bound({name, nullptr}); entry != by_name_->end(); ++entry) {
    if (or_longer ? !entry->first.starts_with(name) : entry->first != name) break;
    jobs.push_back(entry->second);
  }
  std::ranges::sort(jobs, {}, &Job::id);
  return jobs;
}

}  // namespace oneq
