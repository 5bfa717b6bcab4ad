#include "connectors/formats/json_splitter.h"

#include <cstring>

#include "expr/json/reader.h"

namespace freshet {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// An array of documents, and not a line such as `[INFO] ready`. nullopt if it is too soon to say.
std::optional<bool> StartsArray(std::string_view text) {
  if (!text.starts_with('[')) return false;
  const size_t next = text.find_first_not_of(" \t\r\n", 1);
  if (next == text.npos) return std::nullopt;
  return text[next] == '{' || text[next] == ']';
}

}  // namespace

void JsonSplitter::MoveRestTo(char* start) {
  if (end_ > start_) std::memmove(start, buffer_.data() + start_, end_ - start_);
  dropped_ += start_;
  scanned_ -= start_;
  end_ -= std::exchange(start_, 0);
}

void JsonSplitter::TradeBuffer(std::vector<char>& other) {
  other.resize(std::max(other.size(), end_ - start_));
  MoveRestTo(other.data());
  buffer_.swap(other);
}

std::span<char> JsonSplitter::Room() {
  constexpr size_t kChunk = size_t{64} << 10;  // With its documents, it stays in the cache.
  if (start_ > 0) MoveRestTo(buffer_.data());
  buffer_.resize(std::max(buffer_.size(), end_ + kChunk + JsonReader::kPadding));
  return {buffer_.data() + end_, kChunk};
}

std::optional<JsonSplitter::Piece> JsonSplitter::Next() {
  const std::string_view rest(buffer_.data() + start_, end_ - start_);
  if (in_record_ || in_array_ || may_be_array_ || !rest.starts_with("\n{")) return NextOfAnyKind();
  const size_t end = rest.find('\n', 1);
  if (end > max_size_ || rest[end - 1] == '\r') return NextOfAnyKind();
  NewLine(start_);
  scanned_ = start_ += end;
  return Piece{rest.substr(1, end - 1), {line_, dropped_ + scanned_}};
}

bool JsonSplitter::SkipToRecord() {
  for (; start_ < end_; scanned_ = ++start_) {
    const std::string_view rest(buffer_.data() + start_, end_ - start_);
    const char c = rest.front();
    if (c == kByteOrderMark.front() && rest.size() < kByteOrderMark.size() && !ended_) return false;
    if (c == '\n') NewLine(start_);
    if (IsSpace(c) || (in_array_ && c == ',')) continue;
    if (rest.starts_with(kByteOrderMark)) {  // Files that were joined have one at each start.
      start_ += kByteOrderMark.size() - 1;
    } else if (may_be_array_) {
      const std::optional<bool> array = StartsArray(rest);
      if (!array && !ended_) return false;
      may_be_array_ = false;
      in_array_ = array.value_or(false);
      if (!in_array_) return true;
    } else if (in_array_ && c == ']') {
      in_array_ = false;
    } else {
      return true;
    }
  }
  return false;
}

bool JsonSplitter::ScanLine() {
  const size_t newline = std::string_view(buffer_.data(), end_).find('\n', scanned_);
  scanned_ = std::min(newline, end_);
  return scanned_ < end_;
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
  } else if (c == '{' && open_brackets_.ends_with('{') && last_token_ != ':' &&
             Column(scanned_) == record_column_) {
    return true;  // No value can stand here, and it lines up with this item: the next one begins.
  }
  if (c == '{' || c == '[') open_brackets_ += c;
  if ((c == '}' || c == ']') && !open_brackets_.empty()) open_brackets_.pop_back();
  in_string_ = c == '"';
  if (!IsSpace(c)) last_token_ = c;
  return false;
}

bool JsonSplitter::ScanItem() {
  for (; scanned_ < end_; ++scanned_) {
    if (EndsItem(buffer_[scanned_])) return true;
    if (buffer_[scanned_] == '\n') NewLine(scanned_);
  }
  return open_brackets_.empty() && last_token_ == '}';
}

std::optional<JsonSplitter::Piece> JsonSplitter::NextOfAnyKind() {
  if (!in_record_) {
    if (!SkipToRecord()) {
      if (!ended_ || !std::exchange(in_array_, false)) return std::nullopt;
      return Piece{"", position(), "the input ends before its array is closed"};
    }
    record_line_ = line_;
    record_column_ = Column(start_);
    open_brackets_.clear();
    last_token_ = 0;
  }
  in_record_ = !(in_array_ ? ScanItem() : ScanLine()) && !ended_;
  std::string_view text(buffer_.data() + start_, scanned_ - start_);
  if (text.ends_with('\r')) text.remove_suffix(1);
  const bool refused_before = too_long_;
  const bool over = refused_before || text.size() > max_size_;
  if (in_record_ && !over) return std::nullopt;

  too_long_ = in_record_;
  start_ = scanned_;
  if (refused_before) return in_record_ ? std::nullopt : Next();
  Piece piece{text, {record_line_, dropped_ + scanned_}};
  if (over) {
    constexpr size_t kKeptBytes = 1024;
    piece.text = text.substr(0, kKeptBytes);
    piece.problem =
        Cat("the record is longer than ", max_size_, " bytes; --max-record-size raises this limit");
  }
  return piece;
}

}  // namespace freshet
