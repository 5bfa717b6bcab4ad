// Child processes. Linux starts a child's peak memory from its parent's size, so the parent must
// stay small: generating and checking have processes of their own, as each timed run does.
// For a parent with one thread.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "expr/status.h"

namespace freshet::suites {

struct Usage {
  double wall_seconds;
  double cpu_seconds;
  double peak_mib;
};

// From now on SIGINT, SIGTERM and SIGHUP kill the child and fail the calls below with
// absl::AbortedError, so that the parent lives to remove its files.
void CatchInterrupts();

// Runs this same program, with its standard output in a file. It must exit with status 0.
absl::StatusOr<Usage> RunFreshet(std::vector<std::string> arguments, const std::string& output);

// Calls `work` in a copy of this process. Of all that it changes, only `result` comes back.
absl::Status RunApart(const std::function<absl::Status()>& work, std::span<std::byte> result = {});

template <class Result>
absl::StatusOr<Result> ComputeApart(const std::function<absl::StatusOr<Result>()>& compute) {
  static_assert(std::is_trivially_copyable_v<Result>);
  Result result{};
  const auto work = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(result, compute());
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(RunApart(work, std::as_writable_bytes(std::span(&result, 1))));
  return result;
}

}  // namespace freshet::suites
