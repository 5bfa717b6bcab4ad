// One libpq connection, whose every wait can be given up.
//
// A failure is kUnavailable if trying again may help, kPermissionDenied for a missing right, and
// kCancelled if a wait was given up.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "expr/status.h"

struct pg_conn;
struct pg_result;

namespace freshet::postgres {

using Clock = std::chrono::steady_clock;
using GivesUp = std::function<bool()>;
using Rows = std::vector<std::vector<std::string>>;  // A null is empty.

// How long a wait goes on before it asks whether to give up.
inline constexpr std::chrono::milliseconds kTick{50};

std::string QuoteName(std::string_view name);
// Its message never repeats the URL, which may hold a password.
absl::Status CheckUrl(const std::string& url);
// Adds what to do to a failure that is for a missing right.
absl::Status WithFix(const absl::Status& status, std::string_view fix);

class Connection {
 public:
  enum Kind : uint8_t { kSql, kReplication };  // The second takes no parameters.

  // Whatever the server's settings, values are then written in UTF-8, in UTC and with all digits.
  static absl::StatusOr<Connection> Open(const std::string& url, Kind kind, GivesUp gives_up);

  int backend() const;       // The id of the server's process.
  std::string role() const;  // Quoted.

  // The rows of the last statement. One that starts a COPY gives none.
  absl::StatusOr<Rows> Query(const std::string& sql, std::span<const std::string> parameters = {});
  absl::Status Run(const std::string& sql, std::span<const std::string> parameters = {}) {
    return Query(sql, parameters).status();
  }
  // The first cell, or empty if there is no row.
  absl::StatusOr<std::string> Ask(const std::string& sql,
                                  std::span<const std::string> parameters = {});

  // These four are for a COPY. The first waits for bytes, and tells whether any came.
  absl::StatusOr<bool> Receive(std::chrono::milliseconds longest);
  // The next message among those, valid until the next call. Empty if there is none.
  absl::StatusOr<std::string_view> NextMessage();
  bool is_copying() const { return is_copying_; }
  absl::Status Send(std::string_view message);

 private:
  struct Free {
    void operator()(pg_conn* connection) const;
    void operator()(pg_result* result) const;
    void operator()(char* message) const;
  };

  Connection(pg_conn* connection, GivesUp gives_up)
      : connection_(connection), gives_up_(std::move(gives_up)) {}

  absl::Status Connect();
  absl::StatusOr<bool> Await(int events, std::chrono::milliseconds longest);
  absl::Status Flush();
  absl::StatusOr<Rows> Results();
  absl::Status Lost() const;

  std::unique_ptr<pg_conn, Free> connection_;
  GivesUp gives_up_;
  std::unique_ptr<char, Free> message_;
  bool is_copying_ = false;
};

}  // namespace freshet::postgres
