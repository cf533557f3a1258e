// g++ 12 does not see that a small vector whose items are inline holds no more than fit there.
#pragma GCC diagnostic ignored "-Warray-bounds"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

#include "model/index_set.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace oneq {
namespace {

IndexSet::Ranges coalesce(const auto& sorted) {
  IndexSet::Ranges joined;
  for (const IndexRange& range : sorted) {
    if (!joined.empty() && range.first <= std::uint64_t{joined.back().last} + 1) {
      joined.back().last = std::max(joined.back().last, range.last);
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

}  // namespace

IndexSet::IndexSet(const IndexSet& other) = default;
IndexSet& IndexSet::operator=(const IndexSet& other) = default;
// NOLINTBEGIN(bugprone-exception-escape): what is inline in one fits inline in the other
IndexSet::IndexSet(IndexSet&& other) noexcept = default;
IndexSet& IndexSet::operator=(IndexSet&& other) noexcept = default;
// NOLINTEND(bugprone-exception-escape)

IndexSet IndexSet::between(Index first, Index last) {
  IndexSet set;
  set.ranges.push_back({first, last});
  return set;
}

IndexSet IndexSet::from(std::vector<IndexRange> ranges) {
  std::ranges::sort(ranges);
  IndexSet set;
  set.ranges = coalesce(ranges);
  return set;
}

std::uint64_t IndexSet::size() const {
  std::uint64_t count = 0;
  for (const IndexRange& range : ranges) count += std::uint64_t{range.last} - range.first + 1;
  return count;
}

bool IndexSet::contains(Index index) const {
  const auto range = std::ranges::lower_bound(ranges, index, {}, &IndexRange::last);
  return range != ranges.end() && range->first <= index;
}

IndexSet IndexSet::lowest(std::uint64_t count) const {
  IndexSet taken;
  for (const IndexRange& range : ranges) {
    if (count == 0) break;
    const auto last = static_cast<Index>(std::min<std::uint64_t>(range.last, range.first + count - 1));
    taken.ranges.push_back({range.first, last});
    count -= std::uint64_t{last} - range.first + 1;
  }
  return taken;
}

std::vector<Index> IndexSet::elements() const {
  std::vector<Index> all;
  for (const IndexRange& range : ranges) {
    for (std::uint64_t index = range.first; index <= range.last; ++index) all.push_back(static_cast<Index>(index));
  }
  return all;
}

std::string IndexSet::text() const {
  std::string text;
  for (const auto& [first, last] : ranges) {
    if (!text.empty()) text += ',';
    text += first == last ? fmt::format("{}", first) : fmt::format("{}-{}", first, last);
  }
  return text;
}

IndexSet& IndexSet::operator|=(const IndexSet& other) {
  if (other.empty()) return *this;
  if (empty()) return *this = other;
  boost::container::small_vector<IndexRange, 8> all;
  std::ranges::merge(ranges, other.ranges, std::back_inserter(all));
  ranges = coalesce(all);
  return *this;
}

IndexSet& IndexSet::operator-=(const IndexSet& other) {
  if (empty() || other.empty()) return *this;
  Ranges kept;
  auto hole = std::ranges::lower_bound(other.ranges, front(), {}, &IndexRange::last);
  for (const IndexRange& range : ranges) {
    std::uint64_t next = range.first;
    for (; hole != other.ranges.end() && hole->first <= range.last; ++hole) {
      if (hole->first > next) kept.push_back({static_cast<Index>(next), hole->first - 1});
      next = std::max(next, std::uint64_t{hole->last} + 1);
      if (hole->last > range.last) break;  // it may reach into the next range too
    }
    if (next <= range.last) kept.push_back({static_cast<Index>(next), range.last});
  }
  ranges = std::move(kept);
  return *this;
}

}  // namespace oneq
