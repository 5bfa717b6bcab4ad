#include "connectors/file/debezium_sink.h"

namespace freshet {

absl::StatusOr<bool> DebeziumSink::Resume(const SinkHistory& history) {
  ASSIGN_OR_RETURN(const bool goes_on, LineSink::Resume(history));
  if (goes_on) RETURN_IF_ERROR(Recall(history));
  return goes_on;
}

absl::Status DebeziumSink::Recall(const SinkHistory& history) {
  for (const std::string& view : history.keyed_views) {
    ASSIGN_OR_RETURN(std::vector<Delta> rows, history.shown(view));
    auto& shown = shown_[view];
    for (Delta& row : rows) shown.emplace(std::move(row.key), std::move(row.doc));
  }
  return absl::OkStatus();
}

void DebeziumSink::WriteMark(int64_t step, bool begins) {
  buffer_.Raw(Cat(R"({"status":")", begins ? "BEGIN" : "END", R"(","id":")", step, "\"}\n"));
}

absl::Status DebeziumSink::WriteView(int64_t step, const ViewChange& change) {
  const std::string source = Cat(R"(,"source":{"connector":"freshet","table":)",
                                 ToJson(Value::Text(change.view)), R"(,"step":)", step, "}");
  auto& shown = shown_[change.view];
  for (const Delta& delta : change.deltas.deletes) {
    shown.erase(delta.key);
    RETURN_IF_ERROR(WriteEvent(delta.doc, kNull, source, delta.copies));
  }
  for (const Delta& delta : change.deltas.upserts) {
    const Value before = change.keyed ? std::exchange(shown[delta.key], delta.doc) : kNull;
    RETURN_IF_ERROR(WriteEvent(before, delta.doc, source, delta.copies));
  }
  return absl::OkStatus();
}

absl::Status DebeziumSink::WriteEvent(const Value& before, const Value& after,
                                      std::string_view source, dbsp::Weight copies) {
  std::string_view op = "u";
  if (before.is_null()) op = "c";
  if (after.is_null()) op = "d";
  for (dbsp::Weight copy = 0; copy < copies; ++copy) {
    buffer_.Raw(R"({"before":)");
    buffer_.Write(before);
    buffer_.Raw(R"(,"after":)");
    buffer_.Write(after);
    buffer_.Raw(source);
    buffer_.Raw(Cat(R"(,"op":")", op, "\"}\n"));
    RETURN_IF_ERROR(FlushIfFull());
  }
  return absl::OkStatus();
}

}  // namespace freshet
