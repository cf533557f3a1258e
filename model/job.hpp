#pragma once

#include <memory>
#include <optional>

#include "model/index_set.hpp"
#include "model/request.hpp"

namespace oneq {

/// An array's indices. Inside oneq a task is known by its position: task `n` has index `first + n * step`.
struct ArraySpec {
  Index first = 0;
  Index step = 1;
  IndexSet tasks;

  [[nodiscard]] Index index_of(Index task) const { return first + task * step; }
  /// The tasks whose indices lie in a range.
  [[nodiscard]] IndexSet tasks_in(IndexRange indices) const;
  /// The tasks whose indices are also those of another array.
  [[nodiscard]] IndexSet tasks_among(const ArraySpec& other) const;
  /// The indices of some tasks: `1,5-9:2`. A step of 1 is shown only if asked for.
  [[nodiscard]] std::string text(const IndexSet& some, bool with_step) const;
};

struct Dependency {
  enum class On { start, success, failure, end, same_task };
  On on = On::end;
  JobId job{};
  /// One task of an array; otherwise all of them, or `count`.
  std::optional<Index> task;
  std::optional<std::uint32_t> count;
  auto operator<=>(const Dependency&) const = default;
};

enum class Join { none, into_output, into_error };

/// A job as its owner wrote it, in flags and directives. Like its script, this stays in the store.
struct Description {
  Dialect dialect = Dialect::torque;
  std::string name;
  std::string queue;
  std::string account;
  std::string project;
  std::string group;
  int priority = 0;
  /// `-l`, unparsed: only the server knows the site's resources and defaults.
  Settings resources;
  Settings soft_resources;
  std::optional<ArraySpec> array;
  std::optional<std::uint32_t> max_running;
  bool hold = false;
  std::optional<Time> not_before;
  std::optional<bool> rerunnable;
  std::string submit_folder;
  /// Where the job starts; empty for the owner's home.
  std::string start_folder;
  std::string output;
  std::string error;
  Join join = Join::none;
  std::string shell;
  /// The script's name as given, or the command.
  std::string script_name;
  /// There is no script: `script_name` is a command.
  bool is_command = false;
  /// The job's streams are those of the command that submitted it.
  bool interactive = false;
  Names arguments;
  std::string mail_points;
  std::string mail_users;
  /// What only one dialect has, under that dialect's names.
  Settings extras;
  /// It goes on when one of its other nodes is lost.
  bool survives_node_loss = false;
  /// The signatures, on the host it was submitted from, of the folders that its output may go to.
  Settings folders;
};

/// The part of a description that every listing and the core need, and that is therefore kept with the job.
struct Outline {
  Dialect dialect = Dialect::torque;
  std::string name;
  std::optional<ArraySpec> array;
  std::optional<std::uint32_t> max_running;
  std::optional<Time> not_before;
  std::optional<bool> rerunnable;
  bool interactive = false;
  bool survives_node_loss = false;
};

Outline outline_of(const Description& description);

/// What a job asks for and waits for, while it is being submitted or altered.
struct Proposal {
  Description description;
  Demand demand;
  BlobId environment{};
  std::vector<Dependency> dependencies;
  /// How many dependencies other jobs have yet to add to this one.
  std::uint32_t awaited = 0;
  /// Zero for a new job.
  JobId id{};
};

/// For a job that has not been given its own.
const std::shared_ptr<const Demand>& blank_demand();

enum class Hold { user, operators, system };

struct Job {
  JobId id{};
  /// Among equal priorities the lowest goes first.
  std::uint64_t order = 0;
  Outline outline;
  /// Never null.
  std::shared_ptr<const Demand> demand = blank_demand();
  BlobId script{};
  BlobId environment{};
  /// Chosen by the submitting command, so that repeating a submission makes no second job.
  std::string submission_key;
  std::string submit_host;
  Time submitted{};
  Time modified{};
  std::optional<Time> first_started;
  std::optional<Time> ended;

  std::vector<Dependency> dependencies;
  std::uint32_t awaited = 0;

  /// Tasks that are yet to start, or to start again.
  IndexSet waiting;
  IndexSet running;
  /// Over for good, without success.
  IndexSet failed;
  std::map<Hold, IndexSet> holds;
  /// Waiting tasks that hit an error, and stay until it is cleared.
  IndexSet parked;
  /// Waiting tasks that have run before, with the number of their last attempt.
  std::map<Index, std::uint32_t> attempts;
  /// After a failure to start, so that the next attempt does not follow at once.
  Time retry_at{};
  std::uint64_t tasks_started = 0;
  /// Why tasks are parked, or why the job was ended.
  std::string remark;
  /// The agent of `submit_host`.
  std::string submit_agent;
  /// It waits as if it had been submitted then.
  std::optional<Time> ranks_from;

  [[nodiscard]] bool is_array() const { return outline.array.has_value(); }
  [[nodiscard]] const IndexSet& tasks() const;
  [[nodiscard]] IndexSet unfinished() const { return waiting | running; }
  [[nodiscard]] IndexSet unfinished_among(const IndexSet& some) const { return (some & waiting) | (some & running); }
  [[nodiscard]] Index index_of(Index task) const { return outline.array ? outline.array->index_of(task) : 0; }
  [[nodiscard]] Time earliest_start() const { return std::max(retry_at, outline.not_before.value_or(Time{})); }
  /// As many of its tasks run as may.
  [[nodiscard]] bool is_throttled() const { return outline.max_running && running.size() >= *outline.max_running; }
  [[nodiscard]] IndexSet held() const;
  [[nodiscard]] bool has_hold(Hold hold, Index task) const;
};

}  // namespace oneq
