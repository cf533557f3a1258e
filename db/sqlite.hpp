#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_backup;
struct sqlite3_stmt;

namespace oneq {

/// The database could not be read or written. The open transaction is lost.
class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Database {
 public:
  /// Text is bound as bytes.
  using Parameter = std::variant<std::nullptr_t, std::int64_t, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] std::string_view bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(const std::string& path);

  /// Several statements, with no parameters.
  void script(const std::string& sql);
  /// `sql` must be a literal: it is prepared once, and remembered by its address.
  void run(const char* sql, std::initializer_list<Parameter> parameters = {},
           const std::function<void(const Row&)>& each_row = {});
  [[nodiscard]] bool in_transaction() const;
  /// Writes what the open transaction has changed, without committing it.
  void flush();

  /// Copies one database into another a few pages at a time. What is committed meanwhile is copied too.
  class Copy {
   public:
    Copy(Database& from, Database& to);
    /// True once the copy is whole. It makes no headway while the source has a transaction open.
    bool advance();

   private:
    std::unique_ptr<sqlite3_backup, int (*)(sqlite3_backup*)> backup_;
  };

 private:
  void check(int result) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace oneq
