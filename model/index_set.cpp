// g++ 12 does not see that a small vector whose items are inline holds no more than fit there.
#pragma GCC diagnostic ignored "-Warray-bounds"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif

#include "model/index_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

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

/// The ranges that overlap or touch what lies between two numbers.
std::span<const IndexRange> near(const IndexSet::Ranges& ranges, Index first, Index last) {
  const std::span all(ranges.data(), ranges.size());
  const auto begin = std::ranges::lower_bound(all, std::max(first, 1U) - 1, {}, &IndexRange::last);
  return {begin, std::ranges::upper_bound(begin, all.end(), std::uint64_t{last} + 1, {}, &IndexRange::first)};
}

void replace(IndexSet::Ranges& ranges, std::span<const IndexRange> part, IndexSet::Ranges fresh) {
  if (part.size() == ranges.size()) {
    ranges = std::move(fresh);
    return;
  }
  const auto common = static_cast<std::ptrdiff_t>(std::min(part.size(), fresh.size()));
  const auto rest = std::copy_n(fresh.begin(), common, ranges.begin() + (part.data() - ranges.data()));
  ranges.insert(ranges.erase(rest, rest + (std::ssize(part) - common)), fresh.begin() + common, fresh.end());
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
  const std::span<const IndexRange> part = near(ranges, other.front(), other.back());
  std::ranges::merge(part, other.ranges, std::back_inserter(all));
  replace(ranges, part, coalesce(all));
  return *this;
}

IndexSet& IndexSet::operator-=(const IndexSet& other) {
  if (empty() || other.empty()) return *this;
  Ranges kept;
  auto hole = std::ranges::lower_bound(other.ranges, front(), {}, &IndexRange::last);
  const std::span<const IndexRange> part = near(ranges, other.front(), other.back());
  for (const IndexRange& range : part) {
    std::uint64_t next = range.first;
    for (; hole != other.ranges.end() && hole->first <= range.last; ++hole) {
      if (hole->first > next) kept.push_back({static_cast<Index>(next), hole->first - 1});
      next = std::max(next, std::uint64_t{hole->last} + 1);
      if (hole->last > range.last) break;  // it may reach into the next range too
    }
    if (next <= range.last) kept.push_back({static_cast<Index>(next), range.last});
  }
  replace(ranges, part, std::move(kept));
  return *this;
}

IndexSet operator&(const IndexSet& left, const IndexSet& right) {
  const bool left_has_fewer = left.ranges.size() < right.ranges.size();
  IndexSet common;
  for (const auto& [first, last] : (left_has_fewer ? left : right).ranges) {
    for (const IndexRange& other : near((left_has_fewer ? right : left).ranges, first, last)) {
      const IndexRange both{std::max(first, other.first), std::min(last, other.last)};
      if (both.first <= both.last) common.ranges.push_back(both);
    }
  }
  return common;
}

}  // namespace oneq
