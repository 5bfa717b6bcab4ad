#include "connectors/formats/csv/rows.h"

#include <csv.h>

#include "expr/json/block.h"

namespace freshet {
namespace {

bool IsBlank(char c) { return c == ' ' || c == '\t'; }

// The first of up to three bytes from `at` on, or the size.
size_t FindAnyOf(std::string_view text, size_t at, int8_t a, int8_t b, int8_t c) {
  for (; at < text.size(); at += sizeof(Block)) {
    const Block bytes = LoadBlock(text.data() + at);
    const size_t found = FirstMarked((bytes == a) | (bytes == b) | (bytes == c));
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
    at = FindAnyOf(row, at, '"', '\n', '\r');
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

bool RowParser::SplitIfPlain(std::string_view row) {
  cells_.clear();
  for (size_t start = 0; start <= row.size();) {
    const size_t end = FindAnyOf(row, start, static_cast<int8_t>(delimiter_), '"', '"');
    if (end < row.size() && row[end] == '"') return false;
    std::string_view cell(row.data() + start, end - start);
    while (!cell.empty() && IsBlank(cell.front())) cell.remove_prefix(1);
    while (!cell.empty() && IsBlank(cell.back())) cell.remove_suffix(1);
    cell.empty() ? cells_.emplace_back() : cells_.emplace_back(cell);
    start = end + 1;
  }
  return true;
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
