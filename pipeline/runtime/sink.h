// Where deltas, records and errors go. A sink is given only what its stage reads.
#pragma once

#include <functional>
#include <span>

#include "pipeline/runtime/record.h"

namespace freshet {

// What a sink is told of earlier runs.
struct SinkHistory {
  std::string state_id;  // 16 hex digits that stand for the stored state.
  Value note;            // What Confirm() last gave. Null for a new sink.
  // The last step that is stored. Those after the note will come again, and it may have some.
  int64_t last_step = 0;
  std::vector<std::string> keyed_views;
  // What one of those showed as of the note. Only for use within Resume().
  std::function<absl::StatusOr<std::vector<Delta>>(const std::string& view)> shown;
};

// A call may block, and then nothing more is read. absl::CancelledError from any says that nobody
// listens any more. One thread makes all the calls.
class Sink {
 public:
  virtual ~Sink() = default;

  // Only with stored state, and before all else. True if it goes on from its note. Otherwise it
  // starts empty, and its first step has the whole content of its views.
  virtual absl::StatusOr<bool> Resume(const SinkHistory& history) {
    return !history.note.is_null();
  }
  // Only with stored state: once Resume() and the steps that come again are done, and then now and
  // then. What it has been given will not come again, so it must make that last. Gives a note,
  // which is not null.
  virtual absl::StatusOr<Value> Confirm() {
    RETURN_IF_ERROR(Flush());
    return Value::Bool(true);
  }

  // Every step, silent ones too.
  virtual absl::Status Write(const StepResult& result) = 0;
  // Input that was refused while `step` was being gathered.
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
  // What is held back should go out. Called again and again while the input pauses, and at its end.
  virtual absl::Status Flush() { return absl::OkStatus(); }
  // After the last Flush() of a run. It fails if something could not be delivered.
  virtual absl::Status Finish() { return absl::OkStatus(); }
  // With no stored state: the last step that is safely delivered. It may lag behind Write().
  virtual int64_t acknowledged_step() const = 0;
  // More fields for its stage's record in `_stats`: an object, or null.
  virtual Value Figures() const { return kNull; }
};

}  // namespace freshet
