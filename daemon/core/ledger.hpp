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
    rule,
    /// What the jobs that cannot be preempted have of the slots, and of the sharing.
    node_firm_slots,
    node_firm_sharing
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
  [[nodiscard]] bool is_top_slots() const { return kind == Kind::node_slots && part == 0; }
  auto operator<=>(const Meter&) const = default;

  struct Hash {
    std::size_t operator()(const Meter& meter) const {
      const std::size_t numbers =
          (std::size_t{meter.index} * 31 + meter.part) * 16 + static_cast<std::size_t>(meter.kind);
      return meter.name.empty()
                 ? numbers
                 : numbers ^ std::hash<std::string>()(meter.name) ^ (std::hash<std::string>()(meter.subject) >> 1U);
    }
  };
};

struct Charge {
  enum class Per { piece, host, run };
  Meter meter;
  Amount amount = 0;
  Amount ceiling = 0;
  Per per = Per::piece;
  /// What a sensor says is left, which may be less than the books do.
  std::optional<Amount> sensed;
  /// The same meter is charged wherever the piece goes.
  bool is_everywhere = false;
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

/// What the runs hold of one meter, and when they are due to give it back.
struct Gauge {
  Amount used = 0;
  /// In order of time, each time once.
  std::vector<std::pair<Time, Amount>> releases;

  [[nodiscard]] Amount held_at(Time time) const {
    Amount held = used;
    for (auto release = releases.begin(); release != releases.end() && release->first <= time; ++release)
      held -= release->second;
    return held;
  }
  /// A negative amount takes back an earlier one.
  void add(Amount amount, Time due);
};

/// What all runs together have been charged. Its gauges stay where they are.
class Ledger {
 public:
  explicit Ledger(std::size_t hosts = 0) : slots_(hosts), memory_(hosts) {}

  [[nodiscard]] const Gauge& gauge(const Meter& meter) const;
  Gauge& open_gauge(const Meter& meter);
  [[nodiscard]] Amount used(const Meter& meter) const { return gauge(meter).used; }
  [[nodiscard]] const Gauge& slots_of(std::uint32_t host) const { return slots_[host]; }
  [[nodiscard]] const Gauge& memory_of(std::uint32_t host) const { return memory_[host]; }
  /// The meters of limit rules of which some is used.
  [[nodiscard]] std::map<Meter, Amount> rules_in_use() const;

  void add(const Tab& tab, Time due);
  void remove(const Tab& tab, Time due);

 private:
  std::vector<Gauge> slots_;
  std::vector<Gauge> memory_;
  std::unordered_map<Meter, Gauge, Meter::Hash> others_;
};

/// Fractions of a consumable do not add up exactly.
inline constexpr Amount rounding_slack = 1e-6;

}  // namespace oneq
