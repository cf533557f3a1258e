#pragma once

#include <set>

#include "daemon/core/state.hpp"
#include "model/provider.hpp"

namespace oneq {

/// What the waiting jobs would use of one provider's.
struct Wish {
  /// Its machines that have joined or are coming.
  std::set<std::string> machines;
  std::uint32_t more = 0;
};

struct Survey {
  /// By provider.
  ByName<Wish> wishes;
  /// False if jobs that were not looked at may need what those that were do not.
  bool is_complete = true;
  /// Some job could start but for a lack of room.
  bool saw_waiting_jobs = false;
};

/// Lets the scheduler place the waiting jobs as if every provider had all its nodes. A long queue is taken a window at
/// a time: the window stays while its jobs need a provider, and otherwise moves on.
class Surveyor {
 public:
  Survey survey(const State& state, const std::vector<Provider>& providers, Time now);

 private:
  JobId window_{};
  /// No job before the window needed anything.
  bool has_seen_the_rest_ = true;
};

}  // namespace oneq
