// Cuts CSV into rows. It first reads a sample, and gives each batch the CsvLayout found from that.
#pragma once

#include "connectors/formats/csv/layout.h"
#include "connectors/formats/csv/rows.h"

namespace freshet {

class CsvSplitter final : public Splitter {
 public:
  static constexpr size_t kSampleBytes = size_t{1} << 20;

  CsvSplitter(SizeLimit limit, CsvOptions options, Targets targets)
      : Splitter(std::move(limit)), options_(std::move(options)), targets_(std::move(targets)) {}

  void Pause() override { paused_at_ = end_; }
  absl::Status Cut(Batch& batch) override;
  void JumpTo(const Position& a_break) override;

 private:
  absl::Status Sample(Batch& batch);
  absl::Status AgreeWithEarlierFiles(CsvColumn& column) const;
  absl::Status Review(const CsvColumn& column, Batch& batch) const;
  bool SkipToRecord() override;
  bool Scan() override;
  bool EndsAtBreak() const override { return true; }

  CsvOptions options_;
  Targets targets_;
  size_t sample_size_ = kSampleBytes;  // It grows until it has a row.
  std::optional<size_t> paused_at_;
  size_t sampled_ = 0;
  std::shared_ptr<const CsvLayout> layout_;
  RowScanner scanner_{','};
  bool after_return_ = false;
};

}  // namespace freshet
