// A connection to a SQLite file, which takes Values and waits for locks.
//
// What SQLite refuses for its content, such as a row that breaks a constraint, fails with
// absl::InvalidArgumentError.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace freshet::sqlite {

struct Patience {
  std::function<void(const std::string& notice)> notify;
  std::function<bool()> is_stopping;
};

struct Closer {
  void operator()(sqlite3* connection) const;
  void operator()(sqlite3_stmt* statement) const;
};
using Statement = std::unique_ptr<sqlite3_stmt, Closer>;

std::string QuotedName(std::string_view name);

class Database {
 public:
  using Rows = std::vector<std::vector<Value>>;  // Of integers, text and nulls.

  // Creates it if need be, and puts it in WAL mode.
  static absl::StatusOr<Database> Open(const std::string& path, Patience patience);

  absl::StatusOr<Statement> Prepare(const std::string& sql);
  // Parameters are bound as their AsStored().
  absl::StatusOr<Rows> Run(const Statement& statement, std::span<const Value> parameters);
  absl::StatusOr<Rows> Query(const std::string& sql, const std::vector<Value>& parameters = {});
  absl::Status Execute(const std::string& sql, const std::vector<Value>& parameters = {}) {
    return Query(sql, parameters).status();
  }

  // All of `work`, or none of it.
  absl::Status Transact(const std::function<absl::Status()>& work);
  // Makes what is committed outlast a power cut.
  absl::Status Sync();

 private:
  Database(std::string path, Patience patience)
      : path_(std::move(path)), patience_(std::move(patience)) {}

  int WhileLocked(const std::function<int()>& attempt) const;
  absl::Status Check(int code) const;

  std::string path_;
  Patience patience_;
  std::unique_ptr<sqlite3, Closer> connection_;
};

}  // namespace freshet::sqlite
