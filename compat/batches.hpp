// A change to the site costs as much as the site is large, and one to an array as much as it has gaps. So a command
// that names many things makes one change for them all.
#pragma once

#include <span>

#include "compat/command.hpp"

namespace oneq {

/// False if `change` refused; what it printed is then taken back.
bool succeeds(Command& command, const std::function<void()>& change);

/// Has the result of calling `change` on each item alone, for a `change` that is made whole or not at all. Where it
/// refuses some items, their halves are tried in turn. `report` is told of each that is refused alone, and returns
/// whether to go on.
template <class Item, class Change, class Report>
bool in_batches(Command& command, std::span<const Item> items, const Change& change, const Report& report) {
  if (items.size() > 1) {
    const std::size_t half = items.size() / 2;
    return succeeds(command, [&] { change(items); }) || (in_batches(command, items.first(half), change, report) &&
                                                         in_batches(command, items.subspan(half), change, report));
  }
  try {
    if (!items.empty()) change(items);
    return true;
  } catch (const Refusal& refusal) {
    return report(items.front(), refusal);
  }
}

/// Gathers the tasks of arrays that a command names one by one.
class TaskBatch {
 public:
  using Change = std::function<void(JobId, const IndexSet&)>;

  TaskBatch(const State& state, Change change) : state_(state), change_(std::move(change)) {}

  /// A job that is named whole is changed at once.
  void add(const Job& job, const IndexSet& tasks, bool is_whole);
  void finish();

 private:
  const State& state_;
  Change change_;
  std::map<JobId, std::vector<IndexRange>> gathered_;
};

}  // namespace oneq
