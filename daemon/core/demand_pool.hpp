#pragma once

#include <memory>
#include <set>

#include "model/request.hpp"

namespace oneq {

/// Keeps one copy of each demand, so that equal demands of live jobs have one address.
class DemandPool {
 public:
  std::shared_ptr<const Demand> share(std::shared_ptr<const Demand> demand) {
    if (last_ && *last_ == *demand) return last_;
    return last_ = *kept_.insert(std::move(demand)).first;
  }

  /// To be called whenever a job lets go of its demand.
  void note_release() {
    constexpr std::size_t spare = 64;
    if (++released_ < kept_.size() / 2 + spare) return;
    released_ = 0;
    std::erase_if(kept_, [](const auto& each) { return each.use_count() == 1; });
  }
  [[nodiscard]] std::size_t size() const { return kept_.size(); }

 private:
  struct ByValue {
    bool operator()(const auto& left, const auto& right) const { return *left < *right; }
  };

  std::set<std::shared_ptr<const Demand>, ByValue> kept_;
  /// Equal jobs come in runs.
  std::shared_ptr<const Demand> last_;
  std::size_t released_ = 0;
};

}  // namespace oneq
