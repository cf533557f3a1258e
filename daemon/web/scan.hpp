#pragma once

#include <chrono>

namespace oneq {

/// A walk through one of the state's maps, a few milliseconds at a time. The map may change in between.
template <class Key>
class Scan {
 public:
  explicit Scan(Key from = {}) : next_(from) {}

  /// True once it has reached the end, or `visit` has returned false.
  template <class Map, class Visit>
  bool go_on(const Map& map, const Visit& visit) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{2};
    for (auto entry = map.lower_bound(next_); !is_over_ && entry != map.end();) {
      is_over_ = !visit(entry->second);
      if (++entry == map.end() || is_over_ || std::chrono::steady_clock::now() < deadline) continue;
      next_ = entry->first;
      return false;
    }
    is_over_ = true;
    return true;
  }

 private:
  Key next_;
  bool is_over_ = false;
};

}  // namespace oneq
