#include "connectors/sqlite/database.h"

#include <absl/strings/str_replace.h>
#include <sqlite3.h>

#include <chrono>
#include <system_error>

#include "connectors/sqlite/cells.h"

namespace freshet::sqlite {
namespace {

int Bind(sqlite3_stmt* statement, int index, const Value& value) {
  const Value stored = AsStored(value);
  if (stored.is_null()) return sqlite3_bind_null(statement, index);
  if (stored.is_int()) return sqlite3_bind_int64(statement, index, stored.as_int());
  if (stored.is_double()) return sqlite3_bind_double(statement, index, stored.as_double());
  const std::string_view text = stored.as_text();
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the macro is SQLite's.
  return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_TRANSIENT,
                             SQLITE_UTF8);
}

std::vector<Value> CurrentRow(sqlite3_stmt* statement) {
  std::vector<Value> row(sqlite3_column_count(statement));
  for (int i = 0; i < std::ssize(row); ++i) {
    if (sqlite3_column_type(statement, i) == SQLITE_INTEGER) {
      row[i] = Value::Int(sqlite3_column_int64(statement, i));
    } else if (const unsigned char* text = sqlite3_column_text(statement, i)) {
      row[i] = Value::Text(reinterpret_cast<const char*>(text));
    }
  }
  return row;
}

}  // namespace

void Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

std::string QuotedName(std::string_view name) {
  return Cat('"', absl::StrReplaceAll(std::string(name), {{"\"", "\"\""}}), '"');
}

absl::StatusOr<Database> Database::Open(const std::string& path, Patience patience) {
  Database database(path, std::move(patience));
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database.connection_.reset(connection);
  RETURN_IF_ERROR(database.Check(code));
  // Or the quoted name of a column that has gone would be taken for a string.
  sqlite3_db_config(connection, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  RETURN_IF_ERROR(database.Execute("PRAGMA journal_mode = WAL"));
  RETURN_IF_ERROR(database.Execute("PRAGMA synchronous = NORMAL"));
  RETURN_IF_ERROR(database.Execute("PRAGMA cache_size = -32768"));  // In KiB.
  return database;
}

// In place of a busy handler, which SQLite does not call for every lock.
int Database::WhileLocked(const std::function<int()>& attempt) const {
  constexpr int kPauseMillis = 5;
  constexpr int kQuietTries = 2000 / kPauseMillis;
  for (int64_t tries = 0;; ++tries) {
    const int code = attempt();
    if (code != SQLITE_BUSY || (tries >= kQuietTries && patience_.is_stopping())) return code;
    if (tries == kQuietTries)
      patience_.notify(Cat(path_, " is locked by another program; waiting"));
    sqlite3_sleep(kPauseMillis);
  }
}

absl::Status Database::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
  const std::string message = sqlite3_errmsg(connection_.get());
  if (code == SQLITE_ERROR || code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH ||
      code == SQLITE_TOOBIG)
    return Invalid(message);
  const int cause = sqlite3_system_errno(connection_.get());
  if ((code != SQLITE_CANTOPEN && code != SQLITE_IOERR) || cause == 0)
    return absl::UnavailableError(message);
  return absl::UnavailableError(Cat(message, ": ", std::generic_category().message(cause)));
}

absl::StatusOr<Statement> Database::Prepare(const std::string& sql) {
  if (sql.find('\0') != sql.npos) return Invalid("a name cannot hold the character U+0000");
  sqlite3_stmt* statement = nullptr;
  RETURN_IF_ERROR(Check(WhileLocked([&] {
    return sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr);
  })));
  return Statement(statement);
}

absl::StatusOr<Database::Rows> Database::Run(const Statement& statement,
                                             std::span<const Value> parameters) {
  for (int i = 0; i < std::ssize(parameters); ++i)
    RETURN_IF_ERROR(Check(Bind(statement.get(), i + 1, parameters[i])));
  Rows rows;
  RETURN_IF_ERROR(Check(WhileLocked([&] {
    rows.clear();
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement.get())) == SQLITE_ROW)
      rows.push_back(CurrentRow(statement.get()));
    sqlite3_reset(statement.get());
    return code;
  })));
  return rows;
}

absl::StatusOr<Database::Rows> Database::Query(const std::string& sql,
                                               const std::vector<Value>& parameters) {
  ASSIGN_OR_RETURN(const Statement statement, Prepare(sql));
  return Run(statement, parameters);
}

absl::Status Database::Transact(const std::function<absl::Status()>& work) {
  RETURN_IF_ERROR(Execute("BEGIN IMMEDIATE"));
  absl::Status outcome = work();
  if (outcome.ok()) outcome = Execute("COMMIT");
  if (!outcome.ok()) Execute("ROLLBACK").IgnoreError();  // Some failures roll back by themselves.
  return outcome;
}

// Commits do not sync the log, and no statement does only that.
absl::Status Database::Sync() {
  sqlite3_file* log = nullptr;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
  if (log == nullptr || log->pMethods == nullptr) return absl::OkStatus();
  if (log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) == SQLITE_OK) return absl::OkStatus();
  return absl::UnavailableError(Cat("cannot sync: ", std::generic_category().message(errno)));
}

}  // namespace freshet::sqlite
