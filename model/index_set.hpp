#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <string>
#include <vector>

namespace oneq {

using Index = std::uint32_t;

struct IndexRange {
  Index first = 0;
  Index last = 0;
  auto operator<=>(const IndexRange&) const = default;
};

/// Whole numbers kept as ranges, so that a million array tasks cost no more than one.
struct IndexSet {
  /// Nearly every set is one range, which then takes no allocation.
  using Ranges = boost::container::small_vector<IndexRange, 1>;

  /// Sorted, and no two touch.
  Ranges ranges;

  static IndexSet of(Index index) { return {{{index, index}}}; }
  static IndexSet first_n(Index count) { return count == 0 ? IndexSet{} : IndexSet{{{0, count - 1}}}; }
  /// From ranges in any order, which may overlap.
  static IndexSet from(Ranges ranges);

  [[nodiscard]] bool empty() const { return ranges.empty(); }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] Index front() const { return ranges.front().first; }
  [[nodiscard]] Index back() const { return ranges.back().last; }
  [[nodiscard]] bool contains(Index index) const;
  [[nodiscard]] IndexSet lowest(std::uint64_t count) const;
  [[nodiscard]] std::vector<Index> elements() const;
  /// `0-2,7`
  [[nodiscard]] std::string text() const;

  IndexSet& operator|=(const IndexSet& other);
  IndexSet& operator-=(const IndexSet& other);
  friend IndexSet operator|(IndexSet left, const IndexSet& right) { return left |= right; }
  friend IndexSet operator-(IndexSet left, const IndexSet& right) { return left -= right; }
  friend IndexSet operator&(const IndexSet& left, const IndexSet& right) { return left - (left - right); }
  bool operator==(const IndexSet&) const = default;
};

}  // namespace oneq
