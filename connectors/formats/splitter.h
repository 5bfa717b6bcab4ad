// Cuts a stream of bytes into records, without parsing them. Where the chunks fall changes nothing.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/status.h"
#include "pipeline/runtime/record.h"

namespace freshet {

inline constexpr size_t kDefaultMaxRecordSize = size_t{64} << 20;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct SizeLimit {
  size_t bytes = kDefaultMaxRecordSize;
  std::string setting = "--max-record-size";  // That raises it.

  void Refuse(Record& record) const;  // Keeps the start of its text.
};

class Splitter {
 public:
  explicit Splitter(SizeLimit limit) : limit_(std::move(limit)) {}
  virtual ~Splitter() = default;

  // Where to put more bytes, and how many were put there.
  std::span<char> Room(size_t size = kChunk);
  void Filled(size_t count) { end_ += count; }
  void End() { ended_ = true; }
  // No more will come for a while, so it must not wait to see more than a record.
  virtual void Pause() {}

  // Appends the records that the bytes so far hold, and gives the batch the buffer that they lie
  // in, padded for a JsonReader. Leaves out those that the batch says are used. Fails if the stream
  // as a whole cannot be read.
  virtual absl::Status Cut(Batch& batch);
  Position position() const { return {line_, dropped_ + start_}; }

  // The end of a recent record, from which the rest can be cut alone. Its offset is 0 if there has
  // been none.
  Position last_break() const { return last_break_; }
  // Once it has had a break: drops what it holds, for the bytes after a later break of its stream.
  virtual void JumpTo(const Position& a_break);

 protected:
  static constexpr size_t kChunk = size_t{64} << 10;  // With its documents, it stays in the cache.

  // False if there is none for now.
  virtual bool Next(Record& record);
  // Moves `start_` and `scanned_` to the start of a record, if there is one.
  virtual bool SkipToRecord() = 0;
  // Moves `scanned_` on, and says whether it has reached the record's end.
  virtual bool Scan() = 0;
  virtual bool EndsAtBreak() const { return false; }  // The record that was just scanned.

  std::string_view rest() const { return {buffer_.data() + start_, end_ - start_}; }
  bool too_long() const { return too_long_; }
  bool ScanLine();
  // Takes a byte-order mark at `start_`. False if it is too soon to say whether there is one.
  bool SkipByteOrderMark();

  SizeLimit limit_;
  std::vector<char> buffer_;
  uint64_t dropped_ = 0;  // Bytes of the stream before the buffer.
  size_t start_ = 0;      // Of the current record.
  size_t scanned_ = 0;
  size_t end_ = 0;
  int64_t line_ = 1;  // At `scanned_`.
  bool ended_ = false;
  bool in_record_ = false;
  Position last_break_;

 private:
  void MoveRestTo(char* start);

  int64_t record_line_ = 0;
  bool too_long_ = false;  // The record has been refused, and its rest is being dropped.
};

// All that has come is one record.
class ChunkSplitter final : public Splitter {
 public:
  ChunkSplitter() : Splitter({.bytes = SIZE_MAX}) { line_ = 0; }

  // A later stage may count the bytes, so it leaves none out.
  absl::Status Cut(Batch& batch) override;

 private:
  bool Next(Record& record) override;
  bool SkipToRecord() override { return start_ < end_; }
  bool Scan() override { return true; }
};

// Lines end in LF or CRLF. An empty one counts too.
class LineSplitter final : public Splitter {
 public:
  using Splitter::Splitter;

 private:
  bool SkipToRecord() override;
  bool Scan() override { return at_line_end_ = ScanLine(); }

  bool at_line_end_ = false;
};

}  // namespace freshet
