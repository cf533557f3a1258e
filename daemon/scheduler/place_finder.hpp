#pragma once

#include <boost/dynamic_bitset.hpp>

#include "daemon/core/layout.hpp"

namespace oneq {

/// A bit for each of a layout's instances.
using Bitmap = boost::dynamic_bitset<>;

/// Where conditions hold in one layout. Names are looked up, and any other part is evaluated once.
class PlaceFinder {
 public:
  explicit PlaceFinder(const Layout& layout) : layout_(layout) {}

  Bitmap meeting(const Condition& condition);
  /// Whether a condition on one of these values now comes out otherwise than when it was evaluated.
  [[nodiscard]] bool is_outdated(const std::set<std::string, std::less<>>& measured) const;
  /// Bounds what is remembered, apart from conditions on these values.
  void sweep(const std::set<std::string, std::less<>>& measured);

 private:
  [[nodiscard]] Bitmap evaluate(const Condition& leaf) const;
  /// False if the condition is more than names.
  bool add_named(const Condition& condition, Bitmap& places) const;

  const Layout& layout_;
  std::map<Condition, Bitmap> leaves_;
};

}  // namespace oneq
