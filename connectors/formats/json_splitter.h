// Cuts a stream of bytes into JSON texts, without parsing them. A text is a line, or an item of
// one array that the stream starts with. A bad line costs only itself; so does a bad item, unless
// its brackets leave no way to tell where it ends.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline/runtime/source.h"

namespace freshet {

inline constexpr size_t kDefaultMaxRecordSize = size_t{64} << 20;

class JsonSplitter {
 public:
  struct Piece {
    std::string_view text;  // Padded for a JsonReader, and valid until Room() is called.
    Position position;
    std::string problem;  // If it is not empty, `text` is only the start of the record.
  };

  explicit JsonSplitter(size_t max_size) : max_size_(max_size) {}

  // Where to put more bytes, and how many were put there.
  std::span<char> Room();
  void Filled(size_t count) { end_ += count; }
  void End() { ended_ = true; }

  // nullopt if the bytes so far hold no more.
  std::optional<Piece> Next();
  // Gives away the buffer that the pieces so far lie in, for another to go on with.
  void TradeBuffer(std::vector<char>& other);
  Position position() const { return {line_, dropped_ + start_}; }

 private:
  void MoveRestTo(char* start);
  std::optional<Piece> NextOfAnyKind();
  bool SkipToRecord();
  // Each moves `scanned_` on, and says whether it has reached the record's end.
  bool ScanLine();
  bool ScanItem();
  bool EndsItem(char c);
  void NewLine(size_t at) {
    ++line_;
    line_start_ = dropped_ + at + 1;
  }
  uint64_t Column(size_t at) const { return dropped_ + at - line_start_; }

  size_t max_size_;
  bool may_be_array_ = true;  // Until the first byte that is not space.
  std::vector<char> buffer_;
  uint64_t dropped_ = 0;  // Bytes of the stream before the buffer.
  size_t start_ = 0;      // Of the current record.
  size_t scanned_ = 0;
  size_t end_ = 0;
  int64_t line_ = 1;  // At `scanned_`.
  uint64_t line_start_ = 0;
  int64_t record_line_ = 0;
  uint64_t record_column_ = 0;
  bool ended_ = false;
  bool in_record_ = false;
  bool too_long_ = false;  // The record has been refused, and its rest is being dropped.

  // Within the array.
  bool in_array_ = false;
  std::string open_brackets_;
  char last_token_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace freshet
