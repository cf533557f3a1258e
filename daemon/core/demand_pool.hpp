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
    if (kept_.size() >= sweep_at_) {
      std::erase_if(kept_, [](const auto& each) { return each.use_count() == 1; });
      sweep_at_ = 2 * kept_.size() + spare;
    }
    return last_ = *kept_.insert(std::move(demand)).first;
  }

 private:
  static constexpr std::size_t spare = 64;
  struct ByValue {
    bool operator()(const auto& left, const auto& right) const { return *left < *right; }
  };

  std::set<std::shared_ptr<const Demand>, ByValue> kept_;
  /// Equal jobs come in runs.
  std::shared_ptr<const Demand> last_;
  std::size_t sweep_at_ = spare;
};

}  // namespace oneq
