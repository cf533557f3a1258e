#include "db/sqlite.hpp"

#include <sqlite3.h>

namespace oneq {

std::int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Row::bytes(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(const std::string& path) : connection_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  check(result);
}

void Database::check(int result) const {
  if (result != SQLITE_OK && result != SQLITE_DONE) throw StoreError(sqlite3_errmsg(connection_.get()));
}

void Database::script(const std::string& sql) {
  check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::run(const char* sql, std::initializer_list<Parameter> parameters,
                   const std::function<void(const Row&)>& each_row) {
  auto& prepared = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  if (!prepared) {
    sqlite3_stmt* made = nullptr;
    check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr));
    prepared.reset(made);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared.get(), sqlite3_reset);
  int position = 0;
  for (const Parameter& parameter : parameters) {
    ++position;
    if (const auto* integer = std::get_if<std::int64_t>(&parameter)) {
      check(sqlite3_bind_int64(statement.get(), position, *integer));
    } else if (const auto* bytes = std::get_if<std::string_view>(&parameter)) {
      // A null pointer would bind NULL.
      const char* start = bytes->empty() ? "" : bytes->data();
      check(sqlite3_bind_blob64(statement.get(), position, start, bytes->size(), SQLITE_STATIC));
    } else {
      check(sqlite3_bind_null(statement.get(), position));
    }
  }
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement.get())) == SQLITE_ROW) {
    if (each_row) each_row(Row(statement.get()));
  }
  check(result);
}

Database::Copy::Copy(Database& from, Database& to)
    : backup_(sqlite3_backup_init(to.connection_.get(), "main", from.connection_.get(), "main"),
              sqlite3_backup_finish) {
  if (!backup_) throw std::runtime_error(sqlite3_errmsg(to.connection_.get()));
}

bool Database::Copy::advance() {
  constexpr int pages = 512;
  const int result = sqlite3_backup_step(backup_.get(), pages);
  if (result == SQLITE_OK || result == SQLITE_BUSY || result == SQLITE_LOCKED) return false;
  if (result != SQLITE_DONE) throw std::runtime_error(sqlite3_errstr(result));
  return true;
}

void Database::flush() { check(sqlite3_db_cacheflush(connection_.get())); }

bool Database::in_transaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

}  // namespace oneq
