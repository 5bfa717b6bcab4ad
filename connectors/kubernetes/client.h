// Requests to an API server, over one connection. One thread at a time.
//
// A failure's code says what can be done about it:
//   Unavailable         the server is out of reach or too busy, so wait
//   Internal            it failed at this request
//   Unauthenticated, PermissionDenied, NotFound
//   Aborted             a conflict with another writer
//   OutOfRange          the resource version is too old or too new, so list again
//   Cancelled           the run is stopping
//   any other           the request or the kubeconfig is wrong
#pragma once

#include <chrono>
#include <memory>

#include "connectors/kubernetes/login.h"
#include "dbsp/value/value.h"
#include "pipeline/runtime/backoff.h"

namespace freshet::kubernetes {

using Clock = std::chrono::steady_clock;

class Client {
 public:
  struct Listener {
    std::function<void()> on_open;
    std::function<absl::Status(const Value& line)> on_line;
  };

  using Warn = std::function<void(const std::string& warning)>;

  // `warn` gets each of the server's warnings once, up to a limit.
  Client(std::shared_ptr<Login> login, StopTest is_stopping, Warn warn);
  ~Client();

  absl::StatusOr<Value> Call(const char* method, const std::string& path,
                             const Value& body = kNull);
  absl::StatusOr<Value> Get(const std::string& path) { return Call("GET", path); }
  // Gets JSON lines as they come, until the server ends the answer.
  absl::Status Follow(const std::string& path, std::chrono::seconds limit,
                      const Listener& listener);

 private:
  class Transfer;
  std::unique_ptr<Transfer> transfer_;
};

std::string UrlEscaped(std::string_view text);
absl::Status FailureOf(const Value& status);  // Of the API's kind Status.
inline bool MayPass(const absl::Status& failure) {
  return absl::IsUnavailable(failure) || absl::IsInternal(failure);
}

inline Backoff NewBackoff() { return {std::chrono::milliseconds(100), std::chrono::seconds(15)}; }

// For `_stats`.
inline Value SecondsSince(Clock::time_point start) {
  const auto time = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start);
  return Value::Of(Decimal{std::max<int64_t>(time.count(), 0), 3});
}

}  // namespace freshet::kubernetes
