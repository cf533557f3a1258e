#pragma once

#include <optional>

#include "model/index_set.hpp"
#include "model/units.hpp"

namespace oneq {

/// One attempt at one task of a job.
struct RunKey {
  JobId job{};
  Index task = 0;
  std::uint32_t attempt = 0;
  auto operator<=>(const RunKey&) const = default;
};

/// The pieces of one chunk in one queue on one node.
struct Share {
  NodeId node{};
  std::string host;
  std::string queue;
  std::uint32_t chunk = 0;
  std::uint32_t pieces = 0;
  IndexSet slots;
  IndexSet gpus;
  /// The agent that speaks for the node: its name in lower case, or empty for that of the server's own machine.
  std::string agent;

  bool operator==(const Share&) const = default;
};

struct Allocation {
  /// The job's script runs on the first.
  std::vector<Share> shares;
  /// The parallel environment that was chosen, if the request named any.
  std::string environment;
  /// The reservation whose resources it uses.
  std::string reservation;

  [[nodiscard]] std::uint64_t slots() const;
  /// Each once, in the order of the shares.
  [[nodiscard]] Names hosts() const;
};

struct Usage {
  Milliseconds user_time{};
  Milliseconds system_time{};
  Amount peak_memory = 0;
  Amount peak_virtual_memory = 0;
  std::uint64_t minor_faults = 0;
  std::uint64_t major_faults = 0;
  std::uint64_t blocks_read = 0;
  std::uint64_t blocks_written = 0;
  /// Voluntary and involuntary context switches.
  std::uint64_t yields = 0;
  std::uint64_t preemptions = 0;

  [[nodiscard]] Milliseconds cpu_time() const { return user_time + system_time; }
  /// For what was used on another machine at the same time.
  Usage& operator+=(const Usage& other);
};

struct Outcome {
  enum class Cause {
    finished,
    over_walltime,
    over_cpu_time,
    over_memory,
    not_started,  ///< through a fault of the job's
    node_failed,  ///< not started either, through a fault of the node's
    prologue_failed,
    lost
  };
  Cause cause = Cause::finished;
  int exit_code = 0;
  /// The signal that ended the script, if one did.
  int signal = 0;
  /// Why it did not start, or where its output went instead.
  std::string message;
  int epilogue_status = 0;
  /// The step that failed before the job was a script of the site's.
  bool by_site_script = false;
};

/// A dialect's numbers for the ways a job ends.
struct StatusCodes {
  int signal_base = 128;
  /// Absent where the signal's own status is shown.
  std::optional<int> over_walltime;
  std::optional<int> over_cpu_time;
  std::optional<int> over_memory;
  int not_started = 0;
  int prologue_failed = 0;
  int lost = 0;

  [[nodiscard]] int status(const Outcome& outcome) const;
};

/// What becomes of a task when a run of it ends.
enum class Sequel { finish, cancel, requeue, park };

/// What a run has on a machine other than that of its script: a supervisor that starts its tasks there.
struct Outpost {
  std::string boot;
  Usage usage;
  /// Set once none of the run's processes can be left there.
  std::optional<Outcome> outcome;
};

struct Run {
  RunKey key;
  Allocation allocation;
  Time started{};
  /// The node's boot at launch: an agent on the same boot that knows nothing of the run never started it.
  std::string boot;
  /// Set once the run has been told to stop, and when it ends.
  std::optional<Sequel> sequel;
  bool suspended_by_hand = false;
  /// By a queue to which its own is subordinate, or by a job that has preempted it.
  bool suspended_by_queue = false;
  int session = 0;
  Usage usage;
  std::optional<Time> ended;
  Outcome outcome;
  /// By agent.
  ByName<Outpost> outposts;
  /// With outposts: what the script's machine alone has used, and when it was done.
  std::optional<Usage> own_usage;
  std::optional<Time> script_ended;
  /// The longest walltime that its machines were ever given, and how much of it was gone when they last said.
  std::optional<Amount> longest_walltime;
  Seconds walltime_gone{0};

  [[nodiscard]] const std::string& agent() const { return allocation.shares.front().agent; }
  /// Whether some of its processes may be on that agent's machine.
  [[nodiscard]] bool is_active_on(std::string_view name) const;

  [[nodiscard]] bool suspended() const { return suspended_by_hand || suspended_by_queue; }
  [[nodiscard]] bool succeeded() const;
  [[nodiscard]] Seconds elapsed(Time now) const;
};

}  // namespace oneq
