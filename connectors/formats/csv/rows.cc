#include "connectors/formats/csv/rows.h"

#include <csv.h>

#include <utility>

#include "expr/json/block.h"

namespace freshet {
namespace {

bool IsBlank(char c) { return c == ' ' || c == '\t'; }

// From `at` on. The size if there is none.
size_t FindQuoteOrLineEnd(std::string_view text, size_t at) {
  for (; at < text.size(); at += sizeof(Block)) {
    const Block bytes = LoadBlock(text.data() + at);
    const size_t found = FirstMarked((bytes == '"') | (bytes == '\n') | (bytes == '\r'));
    if (found < sizeof(Block)) return std::min(at + found, text.size());
  }
  return text.size();
}

}  // namespace

// Within a cell, as in `5" pipe`, a quote is only a character.
bool RowScanner::OpensQuotes(std::string_view row, size_t quote) const {
  if (just_closed_ && quote > 0 && row[quote - 1] == '"') return true;
  while (quote > 0 && row[quote - 1] != delimiter_ && IsBlank(row[quote - 1])) --quote;
  return quote == 0 || row[quote - 1] == delimiter_;
}

size_t RowScanner::FindEnd(std::string_view row, size_t from, int64_t& lines) {
  for (size_t at = from;; ++at) {
    at = FindQuoteOrLineEnd(row, at);
    if (at == row.size()) return at;
    if (row[at] == '"') {
      const bool closes = in_quotes_;
      in_quotes_ = !closes && OpensQuotes(row, at);
      just_closed_ = closes;
    } else if (!in_quotes_) {
      just_closed_ = false;
      return at;
    } else if (row[at] == '\n') {
      ++lines;
    }
  }
}

RowParser::RowParser(char delimiter)
    : delimiter_(delimiter), parser_(std::make_unique<csv_parser>()) {
  csv_init(parser_.get(), 0);
  csv_set_delim(parser_.get(), delimiter);
  csv_set_blk_size(parser_.get(), size_t{64} << 10);
}

RowParser::~RowParser() { csv_free(parser_.get()); }

size_t RowParser::width() const {
  size_t width = cells_.size();
  while (width > 0 && (!cells_[width - 1] || cells_[width - 1]->empty())) --width;
  return width;
}

// Quotes must stand at both ends of a cell, with none between them.
inline bool RowParser::AddPlainCell(const char* start, const char* end, int quotes) {
  if (quotes != 0) {
    if (quotes != 2 || *start != '"' || end[-1] != '"') return false;
    cells_.emplace_back(std::in_place, start + 1, end - 1);
    return true;
  }
  while (start < end && IsBlank(*start)) ++start;
  while (start < end && IsBlank(end[-1])) --end;
  start == end ? cells_.emplace_back() : cells_.emplace_back(std::in_place, start, end);
  return true;
}

bool RowParser::SplitIfPlain(std::string_view row) {
  cells_.clear();
  const char* start = row.data();
  int quotes = 0;
  for (size_t at = 0; at < row.size(); at += sizeof(Block)) {
    const Block bytes = LoadBlock(row.data() + at);
    uint32_t marks = MarkedBits((bytes == static_cast<int8_t>(delimiter_)) | (bytes == '"'));
    if (row.size() - at < sizeof(Block)) marks &= (1U << (row.size() - at)) - 1;
    for (; marks != 0; marks &= marks - 1) {
      const char* mark = row.data() + at + std::countr_zero(marks);
      quotes += *mark == '"' ? 1 : 0;
      if (*mark == '"' || quotes == 1) continue;
      if (!AddPlainCell(std::exchange(start, mark + 1), mark, std::exchange(quotes, 0)))
        return false;
    }
  }
  return AddPlainCell(start, row.data() + row.size(), quotes);
}

bool RowParser::ParseWithQuotes(std::string_view row) {
  const auto on_cell = [](void* bytes, size_t size, void* self) {
    RowParser& parser = *static_cast<RowParser*>(self);
    Cell& cell = parser.cells_.emplace_back();
    if (bytes == nullptr) return;
    const size_t start = parser.unquoted_.size();
    cell = std::string_view(parser.unquoted_.append(static_cast<char*>(bytes), size)).substr(start);
  };
  cells_.clear();
  unquoted_.clear();
  unquoted_.reserve(row.size() + sizeof(Block));  // So that the cells stay where they are.
  csv_set_opts(parser_.get(), CSV_EMPTY_IS_NULL);
  csv_parse(parser_.get(), row.data(), row.size(), on_cell, nullptr, this);
  csv_set_opts(parser_.get(), CSV_EMPTY_IS_NULL | CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(parser_.get(), on_cell, nullptr, this) == 0) return true;
  csv_set_opts(parser_.get(), 0);
  csv_fini(parser_.get(), nullptr, nullptr, nullptr);  // Makes it ready for the next row.
  return false;
}

}  // namespace freshet
