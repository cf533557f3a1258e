#pragma once

#include <optional>

#include "model/node.hpp"
#include "model/queue.hpp"
#include "model/ranking.hpp"
#include "model/reservation.hpp"

namespace oneq {

/// A resource that the site has defined.
struct Resource {
  enum class Consumed { no, per_piece, per_job };
  enum class Requestable { yes, no, forced };
  std::string name;
  std::string shortcut;
  ValueType type = ValueType::integer;
  Relation relation = Relation::at_most;
  Requestable requestable = Requestable::yes;
  Consumed consumed = Consumed::no;
  /// What a job consumes if it does not say.
  Value default_request;
  /// A host that states no capacity puts no bound on it, because it also stands for a limit or a detected value.
  bool open_where_unstated = false;
  Settings options;
  bool operator==(const Resource&) const = default;
};

/// A way to spread a parallel job's slots, on the hosts of the queues that list it.
struct ParallelEnvironment {
  std::string name;
  /// For all of its jobs together.
  std::uint32_t slots = 0;
  Spread spread = Spread::fill;
  /// With `scatter`: this many on every host.
  std::uint32_t slots_per_host = 1;
  Access access;
  Settings options;
};

struct HostGroup {
  /// With its `@`.
  std::string name;
  /// Hosts and other groups.
  Names members;
};

struct UserSet {
  std::string name;
  /// Users, and Unix groups as `@group`.
  Names members;
  Settings options;
};

struct Project {
  std::string name;
  Access access;
  Settings options;
};

struct UserRecord {
  std::string name;
  Settings options;
};

/// When the queues that use it are closed.
struct Calendar {
  enum class Mode { on, off, suspended };
  struct Period {
    /// Days since 1970, or days of the week from Monday; empty for all.
    IndexSet days;
    /// Seconds since local midnight; empty for all.
    IndexSet seconds;
    Mode mode = Mode::off;
  };
  std::string name;
  /// Where these cover a day they decide it.
  std::vector<Period> dates;
  std::vector<Period> week;
  Settings options;

  /// The mode at a local time, and for how long it is sure to last.
  [[nodiscard]] std::pair<Mode, Seconds> mode_at(Seconds since_1970) const;
};

struct NodeTuning {
  Names properties;
  std::optional<double> speed;
  std::optional<std::uint32_t> mhz;
  std::optional<std::string> partition;
  std::optional<Sharing> sharing;
  /// Capacities of resources that need no other definition.
  Values consumables;
};

enum class NodeOrder { first, last, fastest, smallest, least_busy };

/// What the scheduler's configuration file says.
struct Policy {
  NodeOrder node_order = NodeOrder::first;
  Sharing sharing = Sharing::shared;
  /// Whether a count of nodes means that many different hosts.
  bool exact_nodes = true;
  /// Whether a slow node stretches the walltime.
  bool scale_walltime = false;
  SetChoice sets{.lapses_after = Seconds{0}};
  /// By node name; the empty name holds defaults.
  ByName<NodeTuning> nodes;
  Values global_consumables;
  Names operators;
  std::vector<RuleSet> limits;
  std::optional<Ranking> ranking;
  std::vector<StandingReservation> standing_reservations;
};

/// All of the configuration but the nodes.
struct Site {
  std::string server_name;
  Dialect dialect = Dialect::torque;
  /// Nodes that this machine stands in for; if none, it is a node itself.
  Names virtual_nodes;
  /// The nodes file given at start-up, as last seen, so that giving it again applies only what changed in it.
  std::string seed_nodes;
  std::string default_queue;
  /// The queue the cluster began with, which other dialects' usual names reach.
  std::string first_queue;
  bool scheduling = true;
  /// Whether a queue's load, not its sequence number, decides where a job goes.
  bool order_by_load = false;
  bool bind_cores = true;
  RunCeilings ceilings;
  Values defaults;
  Values maximum;
  /// Values and capacities that all hosts share.
  Values global_resources;
  Access global_access;
  Names managers;
  Names operators;

  std::vector<Queue> queues;
  std::vector<Resource> resources;
  std::vector<ParallelEnvironment> environments;
  std::vector<HostGroup> host_groups;
  std::vector<UserSet> user_sets;
  std::vector<Project> projects;
  std::vector<UserRecord> users;
  std::vector<Calendar> calendars;
  std::vector<RuleSet> quotas;
  Policy policy;
  /// Settings that only a dialect reads.
  Settings options;
  /// Where agents reach the server; empty if they cannot.
  std::string listen;
  /// How long after its walltime a job on a silent node counts as over.
  Seconds silence_margin{310};
  /// Absent to go by whether any weights are set.
  std::optional<JobOrder> order;
  Ranking ranking;
  std::vector<Reservation> reservations;
  std::uint64_t next_reservation = 1;
};

/// Every new node joins this group, while it exists.
inline constexpr std::string_view all_hosts_group = "@allhosts";

/// Usable on every queue until the site defines one of the same name.
const std::vector<ParallelEnvironment>& builtin_environments();
const ParallelEnvironment* find_environment(const Site& site, std::string_view name);
/// A wildcard reaches the built-in ones only if it matches none of the site's.
std::vector<const ParallelEnvironment*> matching_environments(const Site& site, const Names& patterns);

/// The hosts among `members`, with groups opened up.
Names resolve_hosts(const Site& site, const Names& members);
bool in_user_set(const Site& site, std::string_view set, const Demand& who);
bool admits(const Site& site, const Access& access, const Demand& who);

/// With its queue, if it has one.
void remove_reservation(Site& site, const std::string& name);

/// Refuses a site in which something refers to what does not exist, or a host group contains itself.
void validate(const Site& site);

}  // namespace oneq
