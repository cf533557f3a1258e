#pragma once

// Everything that can run out is a meter with a ceiling: a node's slots and memory, a queue's slots, a licence, a
// limit rule. Placing a piece of a job charges some meters, and is possible if none would pass its ceiling.

#include <map>
#include <set>

#include "daemon/core/layout.hpp"

namespace oneq {

struct Meter {
  enum class Kind {
    node_slots,
    node_memory,
    node_gpus,
    node_sharing,
    node_kept_for_user,
    node_resource,
    queue_slots,
    queue_resource,
    global_resource,
    environment_slots,
    rule
  };
  Kind kind = Kind::node_slots;
  /// The host's index, or the rule set's.
  std::uint32_t index = 0;
  /// The layer, the queue's position in the site, or the rule's in its set.
  std::uint32_t part = 0;
  /// The resource or the environment.
  std::string name;
  /// What a rule counts separately, as in "users ada".
  std::string subject;
  auto operator<=>(const Meter&) const = default;
};

struct Charge {
  enum class Per { piece, host, run };
  Meter meter;
  Amount amount = 0;
  Amount ceiling = 0;
  Per per = Per::piece;
  /// What a sensor says is left, which may be less than the books do.
  std::optional<Amount> sensed;
};

/// Pieces of one chunk in one place.
struct Use {
  const Demand& demand;
  const Chunk& chunk;
  const Instance& instance;
  const ParallelEnvironment* environment = nullptr;
  /// The place of the job's first piece, which bears the job-wide charges.
  bool first = false;
};

std::vector<Charge> charges_for(const Layout& layout, const Use& use);
Sharing sharing_of(const Layout& layout, const Host& host, const Request& request);
Meter queue_meter(const Layout& layout, const Instance& instance, Meter::Kind kind, std::string resource = {});

/// What one run has been charged.
class Tab {
 public:
  Tab() = default;
  Tab(const Layout& layout, const Demand& demand, const Allocation& allocation);

  /// Whether a charge that is made only once has been made.
  [[nodiscard]] bool has_paid(const Charge& charge, std::uint32_t host) const;
  void add(const Charge& charge, std::uint32_t host, std::uint32_t pieces);

  std::map<Meter, Amount> amounts;

 private:
  std::set<std::pair<Meter, std::uint32_t>> paid_;
};

/// What all runs together have been charged.
class Ledger {
 public:
  [[nodiscard]] Amount used(const Meter& meter) const;
  void add(const Tab& tab);
  void remove(const Tab& tab);

  std::map<Meter, Amount> amounts;
};

/// Fractions of a consumable do not add up exactly.
inline constexpr Amount rounding_slack = 1e-6;

}  // namespace oneq
