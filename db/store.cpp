#include "db/store.hpp"

#include <algorithm>

#include "db/schema.hpp"
#include "encoding/encoding.hpp"

namespace oneq {
namespace {

using Row = Database::Row;

template <class Id>
std::int64_t key(Id id) {
  return static_cast<std::int64_t>(id);
}

std::int64_t key(Time time) { return time.time_since_epoch().count(); }

Database::Parameter key(const std::optional<Time>& time) {
  return time ? Database::Parameter(key(*time)) : Database::Parameter(nullptr);
}

template <class T>
auto into(std::vector<T>& records) {
  return [&records](const Row& row) { records.push_back(decode<T>(row.bytes(0))); };
}

}  // namespace

Store::Store(const std::string& path) : database_(path) {
  // One process owns the file, which saves the locking calls and the shared-memory index. A short log is soon
  // overwritten in place, and syncing that needs no change to the file system's own journal. In a long
  // transaction each statement's undo log would otherwise go through a file.
  database_.script(R"(
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA wal_autocheckpoint = 256;
    PRAGMA journal_size_limit = 16777216;
    PRAGMA temp_store = MEMORY;
  )");
  migrate(database_);
}

std::optional<Snapshot> Store::load() {
  const std::optional<std::string> site = fact("site");
  if (!site) return std::nullopt;
  Snapshot snapshot{.site = decode<Site>(*site), .next_job = std::stoull(fact("next job").value_or("1"))};
  snapshot.past_use = record<PastUses>(stored::past_use).value_or(PastUses{});
  database_.run("SELECT record FROM nodes", {}, into(snapshot.nodes));
  snapshot.for_each_job = [this](const std::function<void(Job)>& take) {
    database_.run("SELECT record FROM jobs WHERE ended IS NULL ORDER BY id", {},
                  [&](const Row& row) { take(decode<Job>(row.bytes(0))); });
  };
  database_.run("SELECT record FROM runs WHERE job IN (SELECT id FROM jobs WHERE ended IS NULL) AND ended IS NULL", {},
                into(snapshot.runs));
  database_.run("SELECT max(id) FROM jobs", {}, [&](const Row& row) {
    snapshot.next_job = std::max<std::uint64_t>(snapshot.next_job, row.integer(0) + 1);
  });
  return snapshot;
}

void Store::write(const char* sql, std::initializer_list<Database::Parameter> parameters) {
  if (!database_.in_transaction()) database_.run("BEGIN");
  database_.run(sql, parameters);
  ++writes_;
}

void Store::put(const Site& site, std::uint64_t next_job) {
  put_fact("site", encode(site));
  put_fact("next job", std::to_string(next_job));
}

void Store::put(const Node& node) { write("REPLACE INTO nodes VALUES (?, ?)", {key(node.id), encode(node)}); }

void Store::erase(NodeId id) { write("DELETE FROM nodes WHERE id = ?", {key(id)}); }

void Store::put(const Job& job) {
  recalled_.erase(job.id);
  write("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?)",
        {key(job.id), key(job.ended), key(job.script), key(job.environment), encode(job)});
}

void Store::put(JobId id, const Description& description) {
  write("REPLACE INTO descriptions VALUES (?, ?)", {key(id), encode(description)});
}

void Store::put(const Run& run) {
  recalled_.erase(run.key.job);
  write("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)",
        {key(run.key.job), key(run.key.task), key(run.key.attempt), key(run.ended), encode(run)});
}

BlobId Store::put_blob(std::string_view content) {
  // The hash only suggests an id; the content decides.
  for (std::int64_t id = key(std::hash<std::string_view>()(content) >> 2U);; ++id) {
    std::optional<bool> same;
    database_.run("SELECT content = ? FROM blobs WHERE id = ?", {content, id},
                  [&](const Row& row) { same = row.integer(0) != 0; });
    if (!same) write("INSERT INTO blobs VALUES (?, ?)", {id, content});
    if (same.value_or(true)) return static_cast<BlobId>(id);
  }
}

void Store::put_fact(std::string_view name, std::string_view value) {
  write("REPLACE INTO facts VALUES (?, ?)", {name, value});
}

void Store::erase_fact(std::string_view name) { write("DELETE FROM facts WHERE name = ?", {name}); }

void Store::forget(JobId id) {
  // The highest id is otherwise read from the jobs, and must never be given out again.
  if (std::stoull(fact("next job").value_or("1")) <= number(id)) put_fact("next job", std::to_string(number(id) + 1));
  recalled_.erase(id);
  write("DELETE FROM descriptions WHERE job = ?", {key(id)});
  write("DELETE FROM runs WHERE job = ?", {key(id)});
  write("DELETE FROM jobs WHERE id = ?", {key(id)});
}

void Store::forget_before(Time limit) {
  std::vector<JobId> old;
  database_.run("SELECT id FROM jobs WHERE ended < ? ORDER BY id DESC", {key(limit)},
                [&](const Row& row) { old.push_back(static_cast<JobId>(row.integer(0))); });
  if (old.empty()) return;
  for (const JobId id : old) forget(id);
  write("DELETE FROM blobs WHERE id NOT IN (SELECT script FROM jobs UNION SELECT environment FROM jobs)", {});
}

void Store::commit() {
  if (database_.in_transaction()) database_.run("COMMIT");
}

void Store::roll_back() {
  recalled_.clear();
  if (database_.in_transaction()) database_.run("ROLLBACK");
}

void Store::lengthen_log() {
  try {
    database_.script("BEGIN; REPLACE INTO facts VALUES ('padding', zeroblob(256 * 4096))");
    database_.flush();
  } catch (const StoreError&) {
    // The disk is nearly full, and may still have room for commits.
  }
  roll_back();
}

std::string Store::blob(BlobId id) {
  std::optional<std::string> content;
  database_.run("SELECT content FROM blobs WHERE id = ?", {key(id)}, [&](const Row& row) { content = row.bytes(0); });
  if (!content) throw StoreError("a job's script or environment is missing from the database");
  return std::move(*content);
}

std::optional<std::string> Store::fact(std::string_view name) {
  std::optional<std::string> value;
  database_.run("SELECT value FROM facts WHERE name = ?", {name}, [&](const Row& row) { value = row.bytes(0); });
  return value;
}

Names Store::facts_under(const std::string& prefix) {
  Names values;
  database_.run("SELECT value FROM facts WHERE name BETWEEN ? AND ? ORDER BY name", {prefix, prefix + '\xff'},
                [&](const Row& row) { values.emplace_back(row.bytes(0)); });
  return values;
}

std::shared_ptr<const Job> Store::job(JobId id) {
  constexpr std::size_t most_recalled = 4096;
  if (const Recalled* known = find_in(recalled_, id)) return known->job;
  std::shared_ptr<const Job> job;
  database_.run("SELECT record FROM jobs WHERE id = ?", {key(id)},
                [&](const Row& row) { job = std::make_shared<const Job>(decode<Job>(row.bytes(0))); });
  if (job && job->ended) recalled_[id] = {job};
  // The oldest goes, so that a listing of more than these does not push out what it is about to read.
  if (recalled_.size() > most_recalled) recalled_.erase(recalled_.begin());
  return job;
}

Description Store::description(JobId id) {
  std::optional<Description> description;
  database_.run("SELECT record FROM descriptions WHERE job = ?", {key(id)},
                [&](const Row& row) { description = decode<Description>(row.bytes(0)); });
  if (!description) throw StoreError("a job's description is missing from the database");
  return std::move(*description);
}

std::vector<Run> Store::past_runs(JobId id, IndexRange tasks) {
  Recalled* known = tasks.first == 0 ? find_in(recalled_, id) : nullptr;
  if (known != nullptr && known->runs) return *known->runs;
  std::vector<Run> runs;
  database_.run(
      "SELECT record FROM runs WHERE job = ? AND task BETWEEN ? AND ? AND ended IS NOT NULL ORDER BY task, attempt",
      {key(id), key(tasks.first), key(tasks.last)}, into(runs));
  if (known != nullptr && !known->job->is_array()) known->runs = runs;
  return runs;
}

std::vector<JobId> Store::finished_since(Time since) {
  std::vector<JobId> ids;
  database_.run("SELECT id FROM jobs WHERE ended >= ?", {key(since)},
                [&](const Row& row) { ids.push_back(static_cast<JobId>(row.integer(0))); });
  std::ranges::sort(ids);
  return ids;
}

}  // namespace oneq
