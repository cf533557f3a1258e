#pragma once

#include "tests/unit/rig.hpp"

namespace oneq::testing {

inline JobId submit_as(Rig& rig, const std::string& owner, Request request, Proposal job = {}) {
  job.demand = {.owner = owner, .queue = "batch", .request = std::move(request)};
  rig.apply(event::Submit{std::move(job)});
  return JobId{rig.state.next_job - 1};
}

inline Request slots(std::uint32_t count, std::optional<Amount> walltime = {}) {
  return {.chunks = {{.slots = count}}, .limits = {walltime}};
}

}  // namespace oneq::testing
