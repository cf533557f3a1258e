// The order in which waiting jobs are served.
#pragma once

#include <optional>

#include "model/units.hpp"

namespace oneq {

enum class JobOrder { shortest, fifo, weighted };

/// Whom a job belongs to, in each of the senses that priorities and fair share know.
enum class Party { user, group, account, project, queue, service };

/// What the site says of one user, group, account, project, queue or level of service.
struct Standing {
  enum class Bound { both_ways, floor, ceiling };

  std::optional<double> priority;
  /// Its fair part of the cluster, in percent. Below a floor it gains, and above a ceiling it loses.
  std::optional<double> target;
  Bound bound = Bound::both_ways;
  /// Priority that its running jobs and its next one divide among them.
  std::optional<double> divided;
  /// The level of service that its jobs have, and those they may ask for.
  std::string default_service;
  Names services;
  bool preempts = false;
  bool preemptible = false;
};

/// The weights of `JobOrder::weighted`. Each is for one unit of what it names.
struct Weights {
  std::map<Party, double> priority;
  /// For a percent away from the target, or with `proportional`, for target / (target + use).
  std::map<Party, double> fair_share;
  bool proportional = false;
  /// Absent if a job's own priority goes before everything else.
  std::optional<double> own_priority;

  // These add up to the job's urgency.
  double minute_waited = 0;
  /// (wait + walltime) / walltime
  double expansion = 0;
  double slot = 0;
  double node = 0;
  double megabyte = 0;
  double second_asked = 0;
  double slot_second = 0;
  /// Divided by the seconds that are left.
  double deadline = 0;
  Amounts resources;
  /// If present, urgency is squeezed to stay below this.
  std::optional<double> urgency_ceiling;
};

struct Ranking {
  /// Present if the site has set any.
  std::optional<Weights> weights;
  /// By name; the empty name holds defaults.
  std::map<Party, ByName<Standing>> standings;
  /// Past use fades by a factor of e in this time.
  Seconds memory{4 * 86400};
  bool backfills = true;
  /// How many waiting jobs have their start protected, and how many more that ask for it.
  std::uint32_t depth = 1;
  std::uint32_t depth_on_request = 4;
  /// A protected job stays so when another comes to outrank it.
  bool keeps_protection = false;
  bool preempts_by_suspending = false;
  /// What a job that states no walltime is planned with.
  std::optional<Seconds> usual_walltime;
};

/// Slot seconds that a party has used, fading with time.
struct PastUse {
  double amount = 0;
  Time as_of{};
};
using PastUses = std::map<Party, ByName<PastUse>>;

}  // namespace oneq
