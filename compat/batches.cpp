#include "compat/batches.hpp"

namespace oneq {

bool succeeds(Command& command, const std::function<void()>& change) {
  std::vector<Message> replies = std::exchange(command.replies, {});
  const bool is_made = !is_refused(change);
  if (is_made) std::ranges::move(command.replies, std::back_inserter(replies));
  command.replies = std::move(replies);
  return is_made;
}

void TaskBatch::add(const Job& job, const IndexSet& tasks, bool is_whole) {
  if (is_whole) return change_(job.id, IndexSet(tasks));
  std::ranges::copy(tasks.ranges, std::back_inserter(gathered_[job.id]));
}

void TaskBatch::finish() {
  for (auto& [id, ranges] : std::exchange(gathered_, {})) {
    if (state_.jobs.contains(id)) change_(id, IndexSet::from(std::move(ranges)));
  }
}

}  // namespace oneq
