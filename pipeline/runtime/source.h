// Where records come from.
#pragma once

#include "pipeline/runtime/record.h"

namespace freshet {

class Source {
 public:
  enum class State : uint8_t {
    kFlowing,
    kIdle,  // It is live, and has nothing more for now.
    kEnded,
  };

  virtual ~Source() = default;

  // Appends what has arrived, without waiting for more.
  virtual absl::StatusOr<State> Read(Batch& batch) = 0;
  // Whether what was read and then left unused would still be there for a later run.
  virtual bool can_read_again() const { return false; }
  // The run is stopping. True if it has taken in more, which reads will give before it ends.
  virtual bool HandsOver() { return false; }
  // After kIdle: returns when there may be more, on a signal, or within a short time.
  virtual void Wait() = 0;
  // The sinks have confirmed every step up to this position, so the source may let go of that.
  virtual void Acknowledge(const Position& /*position*/) {}
};

}  // namespace freshet
