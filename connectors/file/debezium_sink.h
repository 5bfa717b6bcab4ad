// Writes deltas as Debezium's change events, with no schema.
//
// State: what each keyed view shows, since an update has the row as it was before.
#pragma once

#include <map>
#include <unordered_map>

#include "connectors/file/line_sink.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/hash.h"

namespace freshet {

class DebeziumSink : public LineSink {
 public:
  DebeziumSink(Descriptor output, bool marks)
      : LineSink(std::move(output), {.channels_as_deltas = true, .marks = marks}) {}

  absl::StatusOr<bool> Resume(const SinkHistory& history) override;

 protected:
  absl::Status Recall(const SinkHistory& history);  // What its views showed.
  void WriteMark(int64_t step, bool begins) override;
  absl::Status WriteView(int64_t step, const ViewChange& change) override;

 private:
  absl::Status WriteEvent(const Value& before, const Value& after, std::string_view source,
                          dbsp::Weight copies);

  std::map<std::string, std::unordered_map<Value, Value, ValueHash, IsEqual>> shown_;
};

}  // namespace freshet
