#pragma once

#include "db/sqlite.hpp"
#include "model/snapshot.hpp"

namespace oneq {

/// The cluster on disk. Writes gather in one transaction, which reads see, until `commit` makes them durable.
class Store {
 public:
  explicit Store(const std::string& path);

  /// Empty for a new database.
  std::optional<Snapshot> load();

  void put(const Site& site, std::uint64_t next_job);
  void put(const Node& node);
  void erase(NodeId id);
  void put(const Job& job);
  void put(const Run& run);
  /// Equal contents get the same id.
  BlobId put_blob(std::string_view content);
  void put_fact(std::string_view name, std::string_view value);
  /// Forgets jobs that finished before `limit`, and what only they used.
  void forget_before(Time limit);
  void forget(JobId id);

  [[nodiscard]] bool has_uncommitted() const { return database_.in_transaction(); }
  void commit();
  void roll_back();

  std::string blob(BlobId id);
  std::optional<std::string> fact(std::string_view name);
  std::optional<Job> job(JobId id);
  /// Those that have ended, by task and attempt.
  std::vector<Run> past_runs(JobId id, IndexRange tasks);
  /// The jobs that finished at or after `since`, lowest first.
  std::vector<JobId> finished_since(Time since);

 private:
  void write(const char* sql, std::initializer_list<Database::Parameter> parameters);

  Database database_;
};

}  // namespace oneq
