// Moves changes from sources through stages and an engine to sinks.
//
// The runner decides which source is read, and when to wait. A Reception takes the records, and a
// Stepper ends the steps.
#pragma once

#include <atomic>

#include "pipeline/engine.h"
#include "pipeline/runtime/network.h"

namespace freshet {

class Courier;
class Desk;

struct RunOptions {
  int64_t batch = 10'000;            // A step ends once it has this many changes.
  bool strict = false;               // The first bad input or failing document ends the run.
  bool whole_documents = false;      // Sources build every field, for a monitor that needs them.
  bool ends_with_snapshots = false;  // A server is read only as far as what it had at the start.
  const std::atomic<bool>* stop = nullptr;  // When set, the current step is the last.
  std::function<void()> between_reads;
  Courier* courier = nullptr;  // In place of one that delivers at once.
  Desk* desk = nullptr;        // With one, the run goes on until it is stopped.
};

struct RunSummary {
  int64_t steps = 0;
  int64_t changes = 0;
  int64_t rejected_records = 0;
  std::chrono::nanoseconds last_step_time{};  // From its first change to its end.
};

// Is told all that is not data.
class Monitor {
 public:
  virtual ~Monitor() = default;
  virtual void OnChange(const Change& /*change*/) {}  // Only with whole_documents.
  virtual void OnRejected(const Error& /*error*/) {}
  virtual void OnWarning(const std::string& /*warning*/) {}
  virtual void OnUnknownTable(const std::string& /*name*/, const std::string& warning) {
    OnWarning(warning);
  }
  virtual void OnSnapshotEnd(const std::string& /*file*/) {}
  // Before the sinks get the step, and after.
  virtual void OnStep(const StepResult& /*result*/) {}
  virtual void OnProgress(const RunSummary& /*so_far*/) {}
};

inline absl::Status StoppedAtFailingDocument() {
  return absl::AbortedError("stopped at the first failing document");
}

// Reads the sources in order, to their ends. A strict run fails with absl::AbortedError once the
// monitor has been told why.
absl::StatusOr<RunSummary> Run(Engine& engine, Network& network, Monitor& monitor,
                               const RunOptions& options);

}  // namespace freshet
