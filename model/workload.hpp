#pragma once

#include "model/site.hpp"

namespace oneq {

/// Jobs to replay, and the cluster that they ran on if that is known.
struct Workload {
  struct Arrival {
    std::uint64_t number = 0;
    Seconds submitted{};
    Seconds run_time{};
    /// In `demands`.
    std::uint32_t demand = 0;
  };

  Site site;
  std::vector<Node> nodes;
  std::vector<Demand> demands;
  std::vector<Arrival> arrivals;
};

}  // namespace oneq
