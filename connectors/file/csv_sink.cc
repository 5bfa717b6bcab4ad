#include "connectors/file/csv_sink.h"

#include <algorithm>

#include "connectors/formats/lenient.h"
#include "connectors/formats/tabular.h"
#include "dbsp/value/shape.h"
#include "pipeline/text_list.h"

namespace freshet {

CsvSink::CsvSink(Descriptor output, Options options)
    : LineSink(std::move(output), {.channels_as_deltas = true}),
      csv_(std::move(options)),
      is_learning_(csv_.columns.empty()) {
  if (!is_learning_) WriteHeader();
}

// A file goes on under its header, unless the columns that are asked for are others.
absl::StatusOr<bool> CsvSink::Resume(const SinkHistory& history) {
  if (!owns_file()) return LineSink::Resume(history);
  const bool had_header = history.note.Find("columns") != nullptr;
  std::vector<std::string> columns;
  for (const Value& name : ItemsOf(FieldOf(history.note, "columns")))
    columns.emplace_back(name.as_text());
  if (had_header && !is_learning_ && columns != csv_.columns) return false;
  ASSIGN_OR_RETURN(const bool goes_on, LineSink::Resume(history));
  if (!goes_on || !had_header) return goes_on;
  csv_.columns = std::move(columns);
  has_header_ = true;
  buffer_.Clear();
  return true;
}

absl::StatusOr<Value> CsvSink::Confirm() {
  ASSIGN_OR_RETURN(Value note, LineSink::Confirm());
  if (!owns_file() || !has_header_) return note;
  note.Set(Value::Text("columns"), TextList(csv_.columns));
  return note;
}

void CsvSink::WriteHeader() {
  has_header_ = true;
  buffer_.Raw(csv_.of_deltas ? "_step,_op," : "");
  buffer_.Raw(CsvHeader(csv_.columns, csv_.guarded));
}

void CsvSink::Learn(const Value& doc) {
  if (has_header_ || !doc.is_object()) return;
  for (const Value& name : doc.shape().names()) {
    if (std::ranges::count(csv_.columns, name.as_text()) == 0)
      csv_.columns.emplace_back(name.as_text());
  }
}

absl::Status CsvSink::WriteRow(std::string_view start, const Value& doc) {
  if (!doc.is_object())
    return absl::FailedPreconditionError(Cat("a row of CSV must be an object, not ", Excerpt(doc)));
  if (!has_header_) WriteHeader();
  for (size_t i = 0; is_learning_ && i < doc.items().size(); ++i) {
    const Value& name = doc.shape().names()[i];
    if (doc[i].is_null() || std::ranges::count(csv_.columns, name.as_text()) != 0) continue;
    return absl::FailedPreconditionError(
        Cat("the CSV header has no column for the field ", Excerpt(name),
            " of a later row; list them in the sink's setting columns, or name them in the view"));
  }
  buffer_.Raw(start);
  buffer_.Raw(CsvLine(csv_.columns, doc, csv_.guarded));
  return FlushIfFull();
}

absl::Status CsvSink::WriteRecords(std::span<const Record> records, Carries carries) {
  for (const Record& record : records) Learn(record.change.doc);
  return LineSink::WriteRecords(records, carries);
}

absl::Status CsvSink::WriteView(int64_t step, const ViewChange& change) {
  for (const Delta& delta : change.deltas.upserts) Learn(delta.doc);
  for (const bool deletes : {true, false}) {
    const char* adds = change.keyed ? "upsert" : "insert";
    const std::string start = Cat(step, ",", deletes ? "delete" : adds, ",");
    for (const Delta& delta : deletes ? change.deltas.deletes : change.deltas.upserts) {
      for (dbsp::Weight copy = 0; copy < delta.copies; ++copy)
        RETURN_IF_ERROR(WriteRow(start, delta.doc));
    }
  }
  return absl::OkStatus();
}

}  // namespace freshet
