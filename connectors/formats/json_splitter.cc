#include "connectors/formats/json_splitter.h"

#include <optional>

namespace freshet {
namespace {

constexpr std::string_view kJsonSpace = " \t\r\n";

bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// An array of documents, and not a line such as `[INFO] ready`. nullopt if it is too soon to say.
std::optional<bool> StartsArray(std::string_view text) {
  if (!text.starts_with('[')) return false;
  const size_t next = text.find_first_not_of(kJsonSpace, 1);
  if (next == text.npos) return std::nullopt;
  return text[next] == '{' || text[next] == ']';
}

}  // namespace

bool JsonSplitter::Next(Record& record) {
  if (const std::string_view text = rest();
      !in_record_ && !in_array_ && !may_be_array_ && text.starts_with("\n{")) [[likely]] {
    if (const size_t end = text.find('\n', 1); end <= limit_.bytes && text[end - 1] == '}') {
      NewLine(start_);
      is_item_ = false;
      scanned_ = start_ += end;
      record.kind = Record::kRaw;
      record.position = last_break_ = position();
      record.raw = text.substr(1, end - 1);
      return true;
    }
  }
  if (Splitter::Next(record)) return true;
  if (!ended_ || !std::exchange(in_array_, false)) return false;
  record = {.kind = Record::kUnreadable,
            .position = position(),
            .problem = "the input ends before its array is closed"};
  return true;
}

void JsonSplitter::JumpTo(const Position& a_break) {
  Splitter::JumpTo(a_break);
  may_be_array_ = in_array_ = is_item_ = false;
}

// Such as a licence, before the first record. False while its end may yet come.
bool JsonSplitter::SkipComment() {
  const std::string_view text = rest();
  if (text.size() > 1 && text[1] != '*') return true;
  const size_t close = text.find("*/", 2);
  if (close == text.npos) return ended_ || text.size() > kChunk;
  for (const size_t end = start_ + close + 2; start_ < end; scanned_ = ++start_) {
    if (buffer_[start_] == '\n') NewLine(start_);
  }
  return true;
}

// Files that were joined have a mark at each start. False if no byte follows yet.
bool JsonSplitter::SkipPreamble() {
  if (!SkipByteOrderMark()) return false;
  if (may_be_array_ && rest().starts_with('/') && !SkipComment()) return false;
  return start_ < end_;
}

bool JsonSplitter::SkipToRecord() {
  for (;; scanned_ = ++start_) {
    if (!SkipPreamble()) return false;
    const char c = buffer_[start_];
    if (c == '\n') NewLine(start_);
    if (IsSpace(c) || (c == ',' && (in_array_ || is_item_))) continue;
    if (may_be_array_) {
      const std::optional<bool> array = StartsArray(rest());
      if (!array && !ended_) return false;
      may_be_array_ = false;
      in_array_ = array.value_or(false);
      if (!in_array_) break;
    } else if (in_array_ && c == ']') {
      in_array_ = false;
      may_be_array_ = true;
    } else {
      break;
    }
  }
  record_column_ = Column(start_);
  is_item_ = in_array_;
  in_string_ = escaped_ = false;
  first_line_size_ = aligned_objects_ = 0;
  open_brackets_.clear();
  last_token_ = 0;
  return true;
}

// A line that was cut after a `[` or a `:` takes the next line for its value. That is given back.
void JsonSplitter::EndUnclosed() {
  if (first_line_size_ == 0 || aligned_objects_ != 1 || last_token_ != '}' || too_long() ||
      scanned_ - start_ > limit_.bytes)
    return;
  scanned_ = start_ + first_line_size_;
  line_ = first_line_;
}

// Whether the item ends before this byte.
bool JsonSplitter::EndsItem(char c) {
  if (in_string_) {
    in_string_ = c != '\n' && (escaped_ || c != '"');  // No string goes past the end of its line.
    escaped_ = in_string_ && !escaped_ && c == '\\';
    return false;
  }
  if (open_brackets_.empty() && last_token_ != 0) {
    if (IsSpace(c) || c == ',' || c == ']' || last_token_ == '}' || last_token_ == ']') return true;
  } else if (c == '{' && last_token_ != 0 && Column(scanned_) == record_column_) {
    const bool may_be_value = open_brackets_.ends_with('{')
                                  ? last_token_ == ':'
                                  : first_line_size_ == 0 || last_token_ != '}';
    if (!may_be_value) {
      EndUnclosed();  // It lines up with this item, so it is the next one.
      return true;
    }
    if (aligned_objects_ == 0 || open_brackets_.size() <= aligned_depth_) ++aligned_objects_;
    aligned_depth_ = open_brackets_.size();
  }
  if (c == '{' || c == '[') open_brackets_ += c;
  if ((c == '}' || c == ']') && !open_brackets_.empty()) open_brackets_.pop_back();
  in_string_ = c == '"';
  if (!IsSpace(c)) last_token_ = c;
  return false;
}

bool JsonSplitter::Scan() {
  if (!is_item_) {
    if (!ScanLine()) return false;
    // A document goes on past a line that ends where a printer would break it.
    const std::string_view line(buffer_.data() + start_, scanned_ - start_);
    const size_t last = line.find_last_not_of(kJsonSpace);
    if (too_long() || line.size() > limit_.bytes || !line.starts_with('{') ||
        std::string_view("{[,:").find(line[last]) == line.npos)
      return true;
    is_item_ = true;
    first_line_size_ = last > 0 ? line.size() : 0;
    first_line_ = line_;
    scanned_ = start_;
  }
  for (; scanned_ < end_; ++scanned_) {
    if (EndsItem(buffer_[scanned_])) return true;
    if (buffer_[scanned_] == '\n') NewLine(scanned_);
  }
  if (ended_ && !open_brackets_.empty()) EndUnclosed();
  return open_brackets_.empty() && last_token_ == '}';
}

}  // namespace freshet
