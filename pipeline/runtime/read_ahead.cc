#include "pipeline/runtime/read_ahead.h"

namespace freshet {
namespace {

// Enough to keep a worker busy while the caller ends a step.
constexpr size_t kBatchesPerWorker = 16;
constexpr size_t kMostBytes = size_t{32} << 20;

}  // namespace

ReadAhead::ReadAhead(Source& source, std::span<const Intake> tables, dbsp::Workers& workers)
    : source_(source), tables_(tables), workers_(workers), decoders_(workers.count()) {}

ReadAhead::~ReadAhead() {
  for (const std::unique_ptr<Read>& read : reads_) workers_.Cancel(read->task);
}

bool ReadAhead::HasRoom() const {
  if (reads_.empty()) return true;
  const absl::StatusOr<Source::State>& last = reads_.back()->state;
  // What a pipe has given must be used before a run can stop.
  const size_t helpers = std::min(workers_.count() - 1, source_.can_read_again() ? SIZE_MAX : 1);
  return last.ok() && *last == Source::State::kFlowing && bytes_ < kMostBytes &&
         reads_.size() < kBatchesPerWorker * helpers;
}

void ReadAhead::Fill(std::span<const Projection* const> needed) {
  while (HasRoom()) {
    if (spare_.empty()) spare_.push_back(std::make_unique<Read>());
    Read& read = *reads_.emplace_back(std::move(spare_.back()));
    spare_.pop_back();
    read.batch.needed.assign(needed.begin(), needed.end());
    read.state = source_.Read(read.batch);
    bytes_ += read.batch.bytes.size();
    // The caller is about to wait for the first, so it does that one itself.
    read.started = reads_.size() > 1 && !read.batch.records.empty();
    if (!read.started) continue;
    read.task.work = [this, &read](size_t worker) { Prepare(read.batch, worker); };
    workers_.Start(read.task);
  }
}

void ReadAhead::Prepare(Batch& batch, size_t worker) {
  if (batch.records.empty()) return;
  std::unique_ptr<Decoder>& decoder = decoders_[worker];
  if (decoder == nullptr) decoder = source_.NewDecoder();
  if (decoder != nullptr) decoder->Decode(batch);
  for (Record& record : batch.records) {
    if (record.kind != Record::kChange) continue;
    if (const absl::Status verdict = tables_[record.change.table].Admit(record.change);
        !verdict.ok()) {
      record.kind = Record::kRefused;
      record.problem = MessageOf(verdict);
    }
  }
}

std::span<Record> ReadAhead::Front() {
  Read& read = *reads_.front();
  read.started ? workers_.Finish(read.task) : Prepare(read.batch, 0);
  return read.batch.records;
}

absl::StatusOr<Source::State> ReadAhead::Pop() {
  Read& read = *spare_.emplace_back(std::move(reads_.front()));
  reads_.pop_front();
  bytes_ -= read.batch.bytes.size();
  read.batch.records.clear();
  if (read.batch.bytes.size() > kMostBytes / kBatchesPerWorker) read.batch = {};
  return read.state;
}

}  // namespace freshet
