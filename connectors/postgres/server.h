// The server that a stage names, and how it is waited for.
#pragma once

#include <optional>

#include "connectors/modules.h"
#include "connectors/postgres/connection.h"

namespace freshet::postgres {

struct Server {
  std::string stage;
  std::string url;
  // For one that has not answered yet. Once it has, it is waited for without end.
  std::chrono::milliseconds ready_timeout{10'000};
  ModuleDefaults run;

  void Tell(std::string_view notice) const;
  absl::Status Signed(const absl::Status& status) const;  // With the stage's name.

  // Repeats an attempt, after growing pauses, for as long as it is kUnavailable. It then gives the
  // last failure, signed.
  absl::Status Persist(const std::function<absl::Status()>& attempt, const GivesUp& gives_up) const;
  // The same, until the run stops or `ready_timeout` is over.
  absl::Status PersistAtStart(const std::function<absl::Status()>& attempt) const;
};

}  // namespace freshet::postgres
