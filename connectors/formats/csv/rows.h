// The syntax of CSV: where a row ends, and its cells.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

namespace freshet {

// Finds the ends of rows, so that workers can parse them apart. It can stop and go on anywhere.
class RowScanner {
 public:
  explicit RowScanner(char delimiter) : delimiter_(delimiter) {}

  // The first LF or CR outside quotes, from `from` on, or the size. `row` starts where the row
  // does, and is padded for a Block. Adds the lines that it passes.
  size_t FindEnd(std::string_view row, size_t from, int64_t& lines);

 private:
  bool OpensQuotes(std::string_view row, size_t quote) const;

  char delimiter_;
  bool in_quotes_ = false;
  bool just_closed_ = false;  // So a quote that follows is an escaped one.
};

using Cell = std::optional<std::string_view>;  // nullopt if it is empty, and not quoted.

// Spaces around a cell are dropped, unless they are within its quotes.
class RowParser {
 public:
  explicit RowParser(char delimiter);
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser();

  // False if a quote is left open. The row is padded for a Block.
  bool Parse(std::string_view row) { return SplitIfPlain(row) || ParseWithQuotes(row); }
  bool ParseWithQuotes(std::string_view row);  // Takes any row, more slowly.

  // Of the last row, and valid as long as it.
  std::span<const Cell> cells() const { return cells_; }
  size_t width() const;  // Up to the last cell that is not empty.

 private:
  bool SplitIfPlain(std::string_view row);
  bool AddPlainCell(const char* start, const char* end, int quotes);

  char delimiter_;
  std::unique_ptr<csv_parser> parser_;
  std::vector<Cell> cells_;
  std::string unquoted_;
};

}  // namespace freshet
