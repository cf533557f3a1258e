#include "db/schema.hpp"

#include <fmt/format.h>

#include <array>

#include "encoding/model_fields.hpp"

namespace oneq {

/// What format 1 had in a job's record and format 2 has not.
struct DescribedJob {
  Description description;
};
ONEQ_FIELDS(DescribedJob, description)

namespace {

/// Each `record` is a struct of encoding/model_fields.hpp. Other columns exist to find rows by.
void create_tables(Database& database) {
  database.script(R"(
    CREATE TABLE facts (name BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE nodes (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE blobs (id INTEGER PRIMARY KEY, content BLOB NOT NULL);
    CREATE TABLE jobs (id INTEGER PRIMARY KEY, ended INTEGER, script INTEGER NOT NULL, environment INTEGER NOT NULL,
                       record BLOB NOT NULL);
    CREATE INDEX jobs_by_end ON jobs (ended);
    CREATE TABLE runs (job INTEGER, task INTEGER, attempt INTEGER, ended INTEGER, record BLOB NOT NULL,
                       PRIMARY KEY (job, task, attempt)) WITHOUT ROWID;
  )");
}

void move_descriptions_out_of_jobs(Database& database) {
  database.script("CREATE TABLE descriptions (job INTEGER PRIMARY KEY, record BLOB NOT NULL)");
  std::vector<std::int64_t> ids;
  database.run("SELECT id FROM jobs", {}, [&](const Database::Row& row) { ids.push_back(row.integer(0)); });
  for (const std::int64_t id : ids) {
    std::string record;
    database.run("SELECT record FROM jobs WHERE id = ?", {id},
                 [&](const Database::Row& row) { record = row.bytes(0); });
    const Description description = decode<DescribedJob>(record).description;
    Job job = decode<Job>(record);
    job.outline = outline_of(description);
    database.run("INSERT INTO descriptions VALUES (?, ?)", {id, encode(description)});
    database.run("UPDATE jobs SET record = ? WHERE id = ?", {encode(job), id});
  }
}

}  // namespace

std::span<const Migration> migrations() {
  static constexpr std::array<Migration, 2> steps{create_tables, move_descriptions_out_of_jobs};
  return steps;
}

void migrate(Database& database, std::span<const Migration> steps) {
  std::size_t version = 0;
  database.run("PRAGMA user_version", {}, [&](const Database::Row& row) { version = row.integer(0); });
  if (version > steps.size()) {
    throw StoreError(
        fmt::format("the database has format {}, and this oneq knows only up to {}", version, steps.size()));
  }
  for (; version < steps.size(); ++version) {
    database.script("BEGIN");
    steps[version](database);
    database.script(fmt::format("PRAGMA user_version = {}; COMMIT", version + 1));
  }
}

}  // namespace oneq
