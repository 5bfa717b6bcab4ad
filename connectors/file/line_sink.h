// Writes steps to a file descriptor as JSON Lines. Each step is written out before the next begins.
#pragma once

#include "expr/json/writer.h"
#include "pipeline/runtime/sink.h"

namespace freshet {

namespace dbsp {
class Workers;
}  // namespace dbsp

// absl::CancelledError if nobody reads any more.
absl::Status WriteAll(int descriptor, std::string_view bytes);

class LineSink final : public Sink {
 public:
  struct Options {
    bool deltas = true;
    bool zsets = false;
    bool errors = false;  // As the deltas of a bag view named `_errors`.
    bool marks = false;   // `begin` and `commit` lines around each step.
  };

  // The descriptor stays the caller's. SIGPIPE should be ignored. Workers share the encoding.
  LineSink(int descriptor, Options options, dbsp::Workers* workers = nullptr);

  absl::Status Write(const StepResult& result) override;
  absl::Status WriteRejected(int64_t step, const Error& error) override;
  absl::Status Flush() override;
  int64_t acknowledged_step() const override { return written_step_; }

  // One line for each copy of each document.
  absl::Status WriteDocuments(const dbsp::ZSet& rows);

 private:
  struct DeltaLines;

  absl::Status WriteView(int64_t step, const ViewChange& change);
  absl::Status WriteDeltas(std::string_view start, std::span<const Delta> deltas, bool keyed);
  absl::Status WriteInTurn(DeltaLines lines);
  absl::Status Drain(JsonBuffer& buffer) const;
  absl::Status WriteErrors(int64_t step, std::string_view op, std::span<const Error> errors);
  absl::Status FlushIfFull();

  int descriptor_;
  bool on_terminal_;
  Options options_;
  dbsp::Workers* workers_;
  JsonBuffer buffer_;
  std::vector<JsonBuffer> slices_;
  int64_t written_step_ = 0;
};

}  // namespace freshet
