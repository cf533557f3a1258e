#pragma once

#include <limits>
#include <optional>

#include "model/units.hpp"

namespace oneq {

/// How an asked value compares with a host's: `at_most` holds when the request is no more than the host has.
enum class Relation { equal, at_most, at_least, below, above, unequal, exclusive };

/// What a node knows about itself. The colon keeps these apart from any name a site can define.
namespace fact {
inline constexpr std::string_view architecture = ":arch", memory = ":memory", swap = ":swap", mhz = ":mhz",
                                  threads = ":threads", cores = ":cores", sockets = ":sockets",
                                  partition = ":partition", system = ":system";
}

/// A boolean expression over one place: a queue on a node. The default is true everywhere.
struct Condition {
  enum class Kind {
    all,
    any,
    negation,
    label,        ///< `name` is a property, a host group or a host name
    host,         ///< `name` is a pattern for a host or an `@group`
    queue,        ///< `name` is a pattern
    value,        ///< resource or fact `name` stands in `relation` to `value`
    within_limit  ///< the queue allows `value` of `name`
  };
  Kind kind = Kind::all;
  std::string name;
  Relation relation = Relation::equal;
  ValueType type = ValueType::text;
  Value value;
  std::vector<Condition> operands;

  [[nodiscard]] bool always() const { return kind == Kind::all && operands.empty(); }
  /// Narrows this condition by another.
  void require(Condition other);
  /// Calls `visit` on every condition that has no operands of its own.
  template <class Visit>
  void for_each_leaf(const Visit& visit) const {
    if (kind > Kind::negation) visit(*this);
    for (const Condition& operand : operands) operand.for_each_leaf(visit);
  }
  std::partial_ordering operator<=>(const Condition& other) const;
  bool operator==(const Condition& other) const { return std::is_eq(*this <=> other); }
};

inline constexpr std::uint32_t unbounded = std::numeric_limits<std::uint32_t>::max();

/// Equal pieces, each of which sits on one host.
struct Chunk {
  std::uint32_t least = 1;
  std::uint32_t most = 1;
  /// What one piece consumes.
  std::uint32_t slots = 1;
  Amount memory = 0;
  std::uint32_t gpus = 0;
  Amounts consumes;
  Condition where;
  auto operator<=>(const Chunk&) const = default;
};

enum class Spread {
  fill,        ///< as many pieces on a host as fit, then the next host
  pack,        ///< all on one host
  scatter,     ///< a host for each piece
  round_robin  ///< one piece a host, then round again
};

enum class Sharing { shared, own_user, exclusive };

/// Alternatives, each a set of nodes, of which a job uses exactly one.
struct SetChoice {
  enum class By {
    nothing,
    environment,  ///< a set for each parallel environment that matches one of `values`
    label,        ///< a set for each property in `values`, or for every property
    value         ///< a set for each value of `resource`, or for those in `values`
  };
  enum class Rank { as_listed, smallest, largest, fastest, most_even };
  /// As `lapses_after`: it lapses at once if no set could ever hold the job, and otherwise never.
  static constexpr Seconds only_if_none_fits{1LL << 40};
  By by = By::nothing;
  std::string resource;
  Names values;
  /// The sets together form a single alternative.
  bool merged = false;
  /// A set of numbers also takes in those up to this fraction above its own.
  double tolerance = 0;
  Rank rank = Rank::as_listed;
  /// After this wait the job may span sets. Without it, never.
  std::optional<Seconds> lapses_after;
  /// The lapse, rank and tolerance are the site's, whatever they are when the job is placed.
  bool on_site_terms = false;
  auto operator<=>(const SetChoice&) const = default;
};

/// Past these a job is ended.
struct Limits {
  std::optional<Amount> walltime;
  std::optional<Amount> cpu_time;
  std::optional<Amount> memory;
  auto operator<=>(const Limits&) const = default;
};

struct CoreAddress {
  std::uint32_t socket = 0;
  std::uint32_t core = 0;
  auto operator<=>(const CoreAddress&) const = default;
};

/// The cores that a job would like on each host: `count` of them, `step` apart.
struct CorePattern {
  std::uint32_t count = 1;
  std::uint32_t step = 1;
  /// None for anywhere, one for where they begin, or else all of them.
  std::vector<CoreAddress> fixed;
  /// Whether the job is bound to only these of its cores, or just told of them.
  bool binds = true;
  auto operator<=>(const CorePattern&) const = default;
};

struct Request {
  std::vector<Chunk> chunks;
  Spread spread = Spread::fill;
  /// The site's node match policy may turn `scatter` into `fill`.
  bool spread_is_default = false;
  std::optional<Sharing> sharing;
  /// Consumed once, where the first piece sits.
  Amounts job_wide;
  Condition first_piece;
  std::vector<Condition> preferences;
  SetChoice sets;
  Limits limits;
  std::optional<CorePattern> cores;
  /// Somebody is waiting for it, which some queues are kept for and others are closed to.
  bool immediate = false;

  [[nodiscard]] std::uint64_t least_slots() const;
  [[nodiscard]] std::uint64_t least_pieces() const;
  auto operator<=>(const Request&) const = default;
};

/// Everything about a job that scheduling depends on. Jobs with equal demands form one class.
struct Demand {
  int priority = 0;
  std::string owner;
  std::string group;
  std::string project;
  /// Empty when any queue that meets the request will do.
  std::string queue;
  Request request;
  std::string account;
  /// The level of service that it asks for.
  std::string service;
  /// The reservation that it is confined to.
  std::string reservation;
  bool asks_for_protection = false;
  /// Among its owner's jobs, the highest goes first.
  std::uint32_t share = 0;
  /// When it should have started.
  std::optional<Time> deadline;

  auto operator<=>(const Demand&) const = default;
};

}  // namespace oneq
