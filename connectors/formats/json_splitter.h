// Cuts a stream into JSON texts: lines, pretty-printed documents, or the items of arrays. A bad
// line costs only itself; so does a bad document, unless nothing tells where it ends.
#pragma once

#include <string>

#include "connectors/formats/splitter.h"

namespace freshet {

class JsonSplitter final : public Splitter {
 public:
  using Splitter::Splitter;

  void JumpTo(const Position& a_break) override;

 private:
  bool Next(Record& record) override;
  bool SkipToRecord() override;
  bool Scan() override;
  bool EndsAtBreak() const override { return !is_item_; }
  bool SkipComment();
  bool SkipPreamble();
  bool EndsItem(char c);
  void EndUnclosed();
  void NewLine(size_t at) {
    ++line_;
    line_start_ = dropped_ + at + 1;
  }
  uint64_t Column(size_t at) const { return dropped_ + at - line_start_; }

  bool may_be_array_ = true;  // At the start, and after an array.
  bool in_array_ = false;
  uint64_t line_start_ = 0;
  uint64_t record_column_ = 0;

  // Of a record that is followed bracket by bracket.
  bool is_item_ = false;
  size_t first_line_size_ = 0;  // If that has more than a `{`, and so may be a line cut short.
  int64_t first_line_ = 0;
  int aligned_objects_ = 0;   // Within it, that start in its own column. A nest counts once.
  size_t aligned_depth_ = 0;  // Of the last of those.
  std::string open_brackets_;
  char last_token_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace freshet
