// Cuts a stream of bytes into JSON texts, without parsing them, so that a bad one costs only
// itself. A text is a line, or an item of one array that the stream starts with.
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

  JsonSplitter(size_t max_size, bool may_be_array)
      : max_size_(max_size), may_be_array_(may_be_array) {}

  // Where to put more bytes, and how many were put there.
  std::span<char> Room();
  void Filled(size_t count) { end_ += count; }
  void End() { ended_ = true; }

  // nullopt if the bytes so far hold no more.
  std::optional<Piece> Next();
  Position position() const { return {line_, dropped_ + start_}; }

 private:
  bool SkipToRecord();
  // Each moves `scanned_` on, and says whether it has reached the record's end.
  bool ScanLine();
  bool ScanItem();
  bool EndsItem(char c);

  size_t max_size_;
  bool may_be_array_;
  std::vector<char> buffer_;
  uint64_t dropped_ = 0;  // Bytes of the stream before the buffer.
  size_t start_ = 0;      // Of the current record.
  size_t scanned_ = 0;
  size_t end_ = 0;
  int64_t line_ = 1;  // At `scanned_`.
  int64_t record_line_ = 0;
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
