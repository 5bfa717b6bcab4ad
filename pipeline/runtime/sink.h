// Where deltas, records and errors go. A sink is given only what its stage reads.
#pragma once

#include <span>

#include "pipeline/runtime/record.h"

namespace freshet {

// A call may block, and then nothing more is read. absl::CancelledError from any says that nobody
// listens any more.
class Sink {
 public:
  virtual ~Sink() = default;

  // Every step, silent ones too.
  virtual absl::Status Write(const StepResult& result) = 0;
  // Input that was refused while `step` was being gathered. It is passed on at once, not kept.
  virtual absl::Status WriteRejected(int64_t /*step*/, const Error& /*error*/) {
    return absl::OkStatus();
  }
  // Those among them that are data have passed through no table.
  virtual absl::Status WriteRecords(std::span<const Record> /*records*/, Carries /*carries*/) {
    return absl::OkStatus();
  }
  // One document for each stage, as of the end of `step`.
  virtual absl::Status WriteStats(int64_t /*step*/, std::span<const Value> /*stats*/) {
    return absl::OkStatus();
  }
  // The input has paused, so what is held back should go out.
  virtual absl::Status Flush() { return absl::OkStatus(); }
  // The last step that is safely delivered. It may lag behind Write().
  virtual int64_t acknowledged_step() const = 0;
};

}  // namespace freshet
