#pragma once

#include "db/sqlite.hpp"
#include "encoding/encoding.hpp"
#include "model/snapshot.hpp"

namespace oneq {

/// The names of facts that several parts use.
namespace stored {
/// The name under which the server's machine is a node, whatever its host name becomes; empty if it is none.
inline constexpr std::string_view own_node = "own node";
/// The accounting records of the last commit that had any.
inline constexpr std::string_view last_records = "last records";
/// The next job number when the backup that was last restored was taken.
inline constexpr std::string_view first_unknown_job = "first unknown job";
/// What fair share goes by.
inline constexpr std::string_view past_use = "past use";
}  // namespace stored

/// The cluster on disk. Writes gather in one transaction, which reads see, until `commit` makes them durable.
class Store {
 public:
  explicit Store(const std::string& path);

  /// Empty for a new database. Its jobs are read when they are asked for.
  std::optional<Snapshot> load();

  void put(const Site& site, std::uint64_t next_job);
  void put(const Node& node);
  void erase(NodeId id);
  void put(const Job& job);
  void put(JobId id, const Description& description);
  void put(const Run& run);
  /// Equal contents get the same id.
  BlobId put_blob(std::string_view content);
  void put_fact(std::string_view name, std::string_view value);
  void erase_fact(std::string_view name);
  /// Forgets jobs that finished before `limit`, and what only they used.
  void forget_before(Time limit);
  void forget(JobId id);

  [[nodiscard]] bool has_uncommitted() const { return database_.in_transaction(); }
  [[nodiscard]] std::uint64_t writes() const { return writes_; }
  void commit();
  void roll_back();
  /// Makes the log as long as it will come to be, so that the first commits are as quick as later ones.
  void lengthen_log();
  [[nodiscard]] Database& database() { return database_; }

  std::string blob(BlobId id);
  std::optional<std::string> fact(std::string_view name);
  /// The values of the facts whose names begin so, in the order of the names.
  Names facts_under(const std::string& prefix);
  template <class T>
  std::optional<T> record(std::string_view name) {
    const std::optional<std::string> value = fact(name);
    return value ? std::optional(decode<T>(*value)) : std::nullopt;
  }
  template <class T>
  std::vector<T> records(const std::string& prefix) {
    std::vector<T> found;
    for (const std::string& value : facts_under(prefix)) found.push_back(decode<T>(value));
    return found;
  }
  /// Null if there is none.
  std::shared_ptr<const Job> job(JobId id);
  Description description(JobId id);
  /// Those that have ended, by task and attempt.
  std::vector<Run> past_runs(JobId id, IndexRange tasks);
  /// The jobs that finished at or after `since`, lowest first.
  std::vector<JobId> finished_since(Time since);

 private:
  /// A finished job that has been read. Torque lists those of the last minutes on every `qstat`.
  struct Recalled {
    std::shared_ptr<const Job> job;
    /// Only of a job that is no array.
    std::optional<std::vector<Run>> runs;
  };

  void write(const char* sql, std::initializer_list<Database::Parameter> parameters);

  Database database_;
  std::map<JobId, Recalled> recalled_;
  std::uint64_t writes_ = 0;
};

}  // namespace oneq
