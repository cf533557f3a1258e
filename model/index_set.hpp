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

  // Out of line: inlined, they would double the size of the many functions that pass sets about.
  IndexSet() = default;
  IndexSet(const IndexSet& other);
  IndexSet(IndexSet&& other) noexcept;
  IndexSet& operator=(const IndexSet& other);
  IndexSet& operator=(IndexSet&& other) noexcept;  // NOLINT(bugprone-exception-escape)

  /// Both ends are in it.
  static IndexSet between(Index first, Index last);
  static IndexSet of(Index index) { return between(index, index); }
  static IndexSet first_n(Index count) { return count == 0 ? IndexSet{} : between(0, count - 1); }
  /// From ranges in any order, which may overlap.
  static IndexSet from(std::vector<IndexRange> ranges);

  [[nodiscard]] bool empty() const { return ranges.empty(); }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] Index front() const { return ranges.front().first; }
  [[nodiscard]] Index back() const { return ranges.back().last; }
  [[nodiscard]] bool contains(Index index) const;
  [[nodiscard]] IndexSet lowest(std::uint64_t count) const;
  [[nodiscard]] std::vector<Index> elements() const;
  /// `0-2,7`
  [[nodiscard]] std::string text() const;

  // These look only at the ranges that both sets span, so one task of an array with many gaps is cheap.
  IndexSet& operator|=(const IndexSet& other);
  IndexSet& operator-=(const IndexSet& other);
  friend IndexSet operator|(IndexSet left, const IndexSet& right) { return std::move(left |= right); }
  friend IndexSet operator-(IndexSet left, const IndexSet& right) { return std::move(left -= right); }
  friend IndexSet operator&(const IndexSet& left, const IndexSet& right);
  bool operator==(const IndexSet&) const = default;
};

}  // namespace oneq
