#include "connectors/formats/splitter.h"

#include <cstring>

#include "expr/json/reader.h"

namespace freshet {

void SizeLimit::Refuse(Record& record) const {
  constexpr size_t kKeptBytes = 1024;
  record.kind = Record::kUnreadable;
  record.raw = record.raw.substr(0, std::min(kKeptBytes, bytes));
  record.problem =
      Cat("the record is longer than ", bytes, " bytes; ", setting, " raises this limit");
}

void Splitter::MoveRestTo(char* start) {
  if (end_ > start_) std::memmove(start, buffer_.data() + start_, end_ - start_);
  dropped_ += start_;
  scanned_ -= start_;
  end_ -= std::exchange(start_, 0);
}

std::span<char> Splitter::Room(size_t size) {
  if (start_ > 0) MoveRestTo(buffer_.data());
  buffer_.resize(std::max(buffer_.size(), end_ + size + JsonReader::kPadding));
  return {buffer_.data() + end_, size};
}

absl::Status Splitter::Cut(Batch& batch) {
  const size_t before = batch.records.size();
  while (Next(batch.records.emplace_back())) {
    if (batch.used != 0 && batch.records.back().position.offset <= batch.used)
      batch.records.pop_back();
  }
  batch.records.pop_back();
  if (batch.records.size() == before) return absl::OkStatus();
  batch.bytes.resize(std::max(batch.bytes.size(), end_ - start_ + JsonReader::kPadding));
  MoveRestTo(batch.bytes.data());
  buffer_.swap(batch.bytes);
  return absl::OkStatus();
}

void Splitter::JumpTo(const Position& a_break) {
  last_break_ = a_break;
  line_ = a_break.line;
  dropped_ = a_break.offset;
  start_ = scanned_ = end_ = 0;
  in_record_ = too_long_ = false;
}

bool Splitter::ScanLine() {
  scanned_ = std::min(std::string_view(buffer_.data(), end_).find('\n', scanned_), end_);
  return scanned_ < end_;
}

bool Splitter::SkipByteOrderMark() {
  if (rest().starts_with(kByteOrderMark)) scanned_ = start_ += kByteOrderMark.size();
  return ended_ || !kByteOrderMark.starts_with(rest());
}

bool Splitter::Next(Record& record) {
  if (!in_record_) {
    if (!SkipToRecord()) return false;
    record_line_ = line_;
  }
  in_record_ = !Scan() && !ended_;
  std::string_view text(buffer_.data() + start_, scanned_ - start_);
  const size_t returns = text.ends_with('\r') ? 1 : 0;
  text.remove_suffix(returns);
  const bool refused_before = too_long_;
  const bool over = refused_before || text.size() > limit_.bytes;
  if (in_record_ && !over) return false;

  too_long_ = in_record_;
  start_ = scanned_;
  if (refused_before) return !in_record_ && Next(record);
  record.kind = Record::kRaw;
  record.position = {record_line_, dropped_ + scanned_ - returns};
  if (!in_record_ && !ended_ && EndsAtBreak()) last_break_ = position();
  record.raw = text;
  if (over) limit_.Refuse(record);
  return true;
}

absl::Status ChunkSplitter::Cut(Batch& batch) {
  const uint64_t used = std::exchange(batch.used, 0);
  absl::Status cut = Splitter::Cut(batch);
  batch.used = used;
  return cut;
}

bool ChunkSplitter::Next(Record& record) {
  if (!SkipToRecord()) return false;
  record.kind = Record::kRaw;
  record.raw = rest();
  scanned_ = start_ = end_;
  record.position = position();
  return true;
}

bool LineSplitter::SkipToRecord() {
  if (std::exchange(at_line_end_, false)) {
    scanned_ = ++start_;
    ++line_;
  }
  return SkipByteOrderMark() && start_ < end_;
}

}  // namespace freshet
