// Where deltas and errors go.
#pragma once

#include "pipeline/change.h"

namespace freshet {

class Sink {
 public:
  virtual ~Sink() = default;

  // Every step, silent ones too. absl::CancelledError says that nobody listens any more.
  virtual absl::Status Write(const StepResult& result) = 0;
  // Input that was refused while `step` was being gathered. It is passed on at once, not kept.
  virtual absl::Status WriteRejected(int64_t /*step*/, const Error& /*error*/) {
    return absl::OkStatus();
  }
  // The input has paused, so what is held back should go out.
  virtual absl::Status Flush() { return absl::OkStatus(); }
  // The last step that is safely delivered. It may lag behind Write().
  virtual int64_t acknowledged_step() const = 0;
};

}  // namespace freshet
