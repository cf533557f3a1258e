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
  gathered_[job.id] |= tasks;
}

IndexSet TaskBatch::new_among(JobId id, const IndexSet& tasks) const {
  const IndexSet* gathered = find_in(gathered_, id);
  return gathered != nullptr ? tasks - *gathered : tasks;
}

void TaskBatch::finish() {
  for (const auto& [id, tasks] : std::exchange(gathered_, {})) {
    if (state_.jobs.contains(id)) change_(id, tasks);
  }
}

}  // namespace oneq
