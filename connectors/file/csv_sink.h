// Writes one input as CSV: documents as they are, and deltas after the columns `_step` and `_op`.
#pragma once

#include <string>
#include <vector>

#include "connectors/file/line_sink.h"

namespace freshet {

class CsvSink final : public LineSink {
 public:
  struct Options {
    // With none, those of the first rows; another is then a failure.
    std::vector<std::string> columns;
    bool of_deltas = false;
    bool guarded = true;  // Against formulas.
  };

  CsvSink(Descriptor output, Options options);

  absl::StatusOr<bool> Resume(const SinkHistory& history) override;
  absl::StatusOr<Value> Confirm() override;
  absl::Status WriteRecords(std::span<const Record> records, Carries carries) override;

 private:
  absl::Status WriteView(int64_t step, const ViewChange& change) override;
  absl::Status WriteRecord(const Record& record, Carries /*carries*/) override {
    return WriteDocument(record.change.doc);
  }
  absl::Status WriteDocument(const Value& doc) override { return WriteRow("", doc); }
  absl::Status WriteRow(std::string_view start, const Value& doc);
  void Learn(const Value& doc);
  void WriteHeader();

  Options csv_;
  bool is_learning_;  // Of its columns.
  bool has_header_ = false;
};

}  // namespace freshet
