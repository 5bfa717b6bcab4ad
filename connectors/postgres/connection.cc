#include "connectors/postgres/connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <libpq-fe.h>
#include <poll.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace freshet::postgres {
namespace {

// Row security is off, so that a policy gives an error and never a part of a table.
constexpr const char* kSessionSettings =
    "SET client_encoding = UTF8; SET datestyle = ISO; SET intervalstyle = iso_8601;"
    "SET timezone = UTC; SET extra_float_digits = 3; SET bytea_output = hex;"
    "SET standard_conforming_strings = on; SET row_security = off; SET jit = off;"
    "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0";

std::string OnOneLine(std::string text) {
  std::ranges::replace_if(text, absl::ascii_isspace, ' ');
  absl::RemoveExtraAsciiWhitespace(&text);
  return text;
}

// By its SQLSTATE. What has none comes from libpq, and is about the way to the server.
absl::Status FailureOf(const std::string& state, const std::string& message) {
  // A lost link, a shutdown or a cancel, no free connection, an object in use, and a conflict.
  static const RE2 kPassing("|08...|57(014|P0[1235])|53300|55(006|P03)|40(001|P01)");
  if (RE2::FullMatch(state, kPassing)) return absl::UnavailableError(OnOneLine(message));
  return state == "42501" ? absl::PermissionDeniedError(OnOneLine(message))
                          : absl::FailedPreconditionError(OnOneLine(message));
}

absl::Status FailureOf(const PGresult* result) {
  const auto field = [&](int code, std::string_view before) {
    const char* text = PQresultErrorField(result, code);
    return text == nullptr ? std::string() : Cat(before, text);
  };
  const std::string state = field(PG_DIAG_SQLSTATE, "");
  return FailureOf(state, state.empty() ? PQresultErrorMessage(result)
                                        : field(PG_DIAG_MESSAGE_PRIMARY, "") +
                                              field(PG_DIAG_MESSAGE_DETAIL, ". ") +
                                              field(PG_DIAG_MESSAGE_HINT, " Hint: "));
}

// A refused connection has no result, so its SQLSTATE is taken from the verbose message.
absl::Status RefusalOf(const PGconn* connection) {
  static const RE2 kState(R"(:  ([0-9A-Z]{5}): )");
  static const RE2 kSourceLine(R"(\nLOCATION: .*)");
  std::string message = PQerrorMessage(connection);
  if (PQconnectionNeedsPassword(connection) != 0) {
    return absl::FailedPreconditionError(
        "the server wants a password; give it in the url, in PGPASSWORD or in ~/.pgpass");
  }
  std::string state;
  RE2::PartialMatch(message, kState, &state);
  RE2::GlobalReplace(&message, kState, ": ");
  RE2::GlobalReplace(&message, kSourceLine, "");
  return FailureOf(state, message);
}

Rows RowsOf(const PGresult* result) {
  Rows rows(PQntuples(result));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result); ++column)
      rows[row].emplace_back(PQgetvalue(result, row, column));
  }
  return rows;
}

}  // namespace

std::string QuoteName(std::string_view name) {
  return Cat('"', absl::StrReplaceAll(std::string(name), {{"\"", "\"\""}}), '"');
}

absl::Status CheckUrl(const std::string& url) {
  // After a bare `@` or `/`, libpq takes the rest of a password for a name, and would print it.
  static const RE2 kSpilt(R"(^postgres(ql)?://([^@/]*@[^?]*@|[^@/]*:[^@/]*/[^?]*@))");
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  const bool is_read = options != nullptr && !RE2::PartialMatch(url, kSpilt);
  PQconninfoFree(options);
  if (is_read) return absl::OkStatus();
  return Invalid(
      "url is postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for @, %2F for / and %25 "
      "for % within a part, or libpq's settings, as in \"host=HOST dbname=DATABASE\"");
}

absl::Status WithFix(const absl::Status& status, std::string_view fix) {
  if (!absl::IsPermissionDenied(status)) return status;
  return absl::PermissionDeniedError(Cat(MessageOf(status), "; ", fix));
}

void Connection::Free::operator()(pg_conn* connection) const { PQfinish(connection); }
void Connection::Free::operator()(pg_result* result) const { PQclear(result); }
void Connection::Free::operator()(char* message) const { PQfreemem(message); }

absl::StatusOr<Connection> Connection::Open(const std::string& url, Kind kind, GivesUp gives_up) {
  // The URL stands as `dbname`, and overrides what comes before it.
  const std::array<const char*, 7> names = {
      "fallback_application_name", "keepalives_idle", "keepalives_interval",
      "tcp_user_timeout",          "dbname",          "replication"};
  const std::array<const char*, 7> values = {
      "freshet", "10", "5", "30000", url.c_str(), kind == kReplication ? "database" : "false"};
  Connection connection(PQconnectStartParams(names.data(), values.data(), 1), std::move(gives_up));
  RETURN_IF_ERROR(
      WithFix(connection.Connect(),
              kind == kReplication
                  ? Cat("as a superuser, run ALTER ROLE ", connection.role(), " REPLICATION")
                  : Cat("GRANT CONNECT on the database to ", connection.role())));
  RETURN_IF_ERROR(connection.Run(kSessionSettings));
  return connection;
}

absl::Status Connection::Connect() {
  constexpr std::chrono::seconds kLongest{10};
  PGconn* connection = connection_.get();
  PQsetNoticeProcessor(
      connection, [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
  PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
  const Clock::time_point deadline = Clock::now() + kLongest;
  for (auto state = PGRES_POLLING_WRITING; state != PGRES_POLLING_OK;) {
    if (PQstatus(connection) == CONNECTION_BAD) return RefusalOf(connection);
    if (Clock::now() > deadline)
      return absl::UnavailableError(Cat(PQhost(connection), " does not answer"));
    ASSIGN_OR_RETURN(const bool is_ready,
                     Await(state == PGRES_POLLING_READING ? POLLIN : POLLOUT, kTick));
    if (is_ready) state = PQconnectPoll(connection);
  }
  PQsetErrorVerbosity(connection, PQERRORS_TERSE);
  return PQsetnonblocking(connection, 1) == 0 ? absl::OkStatus() : Lost();
}

int Connection::backend() const { return PQbackendPID(connection_.get()); }

std::string Connection::role() const {
  const char* role = PQuser(connection_.get());
  return QuoteName(role == nullptr ? "" : role);
}

absl::Status Connection::Lost() const { return FailureOf("", PQerrorMessage(connection_.get())); }

absl::StatusOr<bool> Connection::Await(int events, std::chrono::milliseconds longest) {
  if (gives_up_()) return absl::CancelledError("the run was stopped");
  pollfd socket{PQsocket(connection_.get()), static_cast<int16_t>(events), 0};
  if (socket.fd < 0) return Lost();
  return poll(&socket, 1, static_cast<int>(longest.count())) > 0;
}

absl::StatusOr<bool> Connection::Receive(std::chrono::milliseconds longest) {
  ASSIGN_OR_RETURN(const bool has_come, Await(POLLIN, longest));
  if (has_come && PQconsumeInput(connection_.get()) == 0) return Lost();
  return has_come;
}

// The server may not read on until what it says has been read.
absl::Status Connection::Flush() {
  for (int left = 0; (left = PQflush(connection_.get())) != 0;) {
    if (left < 0) return Lost();
    RETURN_IF_ERROR(Await(POLLIN | POLLOUT, kTick).status());
    if (PQconsumeInput(connection_.get()) == 0) return Lost();
  }
  return absl::OkStatus();
}

absl::StatusOr<Rows> Connection::Results() {
  absl::StatusOr<Rows> rows = Rows();
  for (;;) {
    while (PQisBusy(connection_.get()) != 0) {
      // The last words of a server that hangs up say more than that it did.
      if (const absl::Status status = Receive(kTick).status(); !status.ok())
        return rows.ok() ? status : rows.status();
    }
    const std::unique_ptr<PGresult, Free> result(PQgetResult(connection_.get()));
    if (result == nullptr) return rows;
    const ExecStatusType kind = PQresultStatus(result.get());
    is_copying_ = kind == PGRES_COPY_OUT || kind == PGRES_COPY_BOTH;
    if (is_copying_) return Rows();
    if (!rows.ok()) continue;
    rows = RowsOf(result.get());
    if (kind == PGRES_FATAL_ERROR || kind == PGRES_BAD_RESPONSE) rows = FailureOf(result.get());
  }
}

absl::StatusOr<Rows> Connection::Query(const std::string& sql,
                                       std::span<const std::string> parameters) {
  std::vector<const char*> texts;
  for (const std::string& parameter : parameters) texts.push_back(parameter.c_str());
  const int sent = texts.empty() ? PQsendQuery(connection_.get(), sql.c_str())
                                 : PQsendQueryParams(connection_.get(), sql.c_str(),
                                                     static_cast<int>(texts.size()), nullptr,
                                                     texts.data(), nullptr, nullptr, 0);
  if (sent == 0) return Lost();
  RETURN_IF_ERROR(Flush());
  return Results();
}

absl::StatusOr<std::string> Connection::Ask(const std::string& sql,
                                            std::span<const std::string> parameters) {
  ASSIGN_OR_RETURN(Rows rows, Query(sql, parameters));
  return rows.empty() ? "" : std::move(rows[0][0]);
}

absl::StatusOr<std::string_view> Connection::NextMessage() {
  char* message = nullptr;
  const int size = PQgetCopyData(connection_.get(), &message, 1);
  message_.reset(message);
  if (size >= 0) return std::string_view(message, size);
  if (size != -1) return Lost();
  is_copying_ = false;
  RETURN_IF_ERROR(Results().status());
  return std::string_view();
}

absl::Status Connection::Send(std::string_view message) {
  if (PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) != 1)
    return Lost();
  return Flush();
}

}  // namespace freshet::postgres
