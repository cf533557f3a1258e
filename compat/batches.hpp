// A change to the site costs as much as the site is large, and one to an array as much as it has gaps. So a command
// that names many things makes one change for them all.
#pragma once

#include <span>

#include "compat/command.hpp"

namespace oneq {

/// False if `change` refused; what it printed is then taken back.
bool succeeds(Command& command, const std::function<void()>& change);

/// Like calling `change` on each item alone, for a `change` that is made whole or not at all; but rights are those
/// before a batch, and only the state after it has to be valid. `report` is told of each item that is refused alone,
/// and returns whether to go on.
template <class Item, class Change, class Report>
bool in_batches(Command& command, std::span<const Item> items, const Change& change, const Report& report) {
  // After a refusal the batches start from one item again, and double.
  for (std::size_t size = items.size(); !items.empty();) {
    const std::span<const Item> batch = items.first(std::min(size, items.size()));
    if (batch.size() > 1 && !succeeds(command, [&] { change(batch); })) {
      size = 1;
      continue;
    }
    try {
      if (batch.size() == 1) change(batch);
      size *= 2;
    } catch (const Refusal& refusal) {
      if (!report(batch.front(), refusal)) return false;
    }
    items = items.subspan(batch.size());
  }
  return true;
}

/// Gathers the tasks of arrays that a command names one by one.
class TaskBatch {
 public:
  using Change = std::function<void(JobId, const IndexSet&)>;

  TaskBatch(const State& state, Change change) : state_(state), change_(std::move(change)) {}

  /// A job that is named whole is changed at once.
  void add(const Job& job, const IndexSet& tasks, bool is_whole);
  /// Those of some tasks that have not been added yet.
  [[nodiscard]] IndexSet new_among(JobId id, const IndexSet& tasks) const;
  void finish();

 private:
  const State& state_;
  Change change_;
  std::map<JobId, IndexSet> gathered_;
};

}  // namespace oneq
