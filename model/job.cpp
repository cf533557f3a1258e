#include "model/job.hpp"

namespace oneq {

IndexSet ArraySpec::tasks_in(IndexRange indices) const {
  if (indices.last < first) return {};
  const std::uint64_t lowest = indices.first <= first ? 0 : (std::uint64_t{indices.first} - first + step - 1) / step;
  const Index highest = (indices.last - first) / step;
  if (lowest > highest) return {};
  return IndexSet::between(static_cast<Index>(lowest), highest) & tasks;
}

IndexSet ArraySpec::tasks_among(const ArraySpec& other) const {
  std::vector<IndexRange> found;
  const auto add = [&](IndexRange indices) { std::ranges::copy(tasks_in(indices).ranges, std::back_inserter(found)); };
  if (other.step == 1) {
    for (const IndexRange& range : other.tasks.ranges) add({other.index_of(range.first), other.index_of(range.last)});
  } else {
    for (const Index task : other.tasks.elements()) add({other.index_of(task), other.index_of(task)});
  }
  return IndexSet::from(std::move(found));
}

std::string ArraySpec::text(const IndexSet& some, bool with_step) const {
  std::string text;
  for (const auto& [from, to] : some.ranges) {
    if (!text.empty()) text += ',';
    text += std::to_string(index_of(from));
    if (to > from) text += (to - from == 1 ? "," : "-") + std::to_string(index_of(to));
    if (to - from > 1 && (with_step || step > 1)) text += ":" + std::to_string(step);
  }
  return text;
}

Outline outline_of(const Description& description) {
  return {description.dialect,    description.name,       description.array,       description.max_running,
          description.not_before, description.rerunnable, description.interactive, description.survives_node_loss};
}

const std::shared_ptr<const Demand>& blank_demand() {
  static const auto blank = std::make_shared<const Demand>();
  return blank;
}

const IndexSet& Job::tasks() const {
  static const IndexSet only = IndexSet::of(0);
  return outline.array ? outline.array->tasks : only;
}

IndexSet Job::held() const {
  IndexSet all;
  for (const auto& [hold, tasks] : holds) all |= tasks;
  return all;
}

bool Job::has_hold(Hold hold, Index task) const {
  const IndexSet* held = find_in(holds, hold);
  return held != nullptr && held->contains(task);
}

}  // namespace oneq
