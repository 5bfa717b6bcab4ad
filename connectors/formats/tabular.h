// Documents as the rows of a table, for people and for spreadsheets.
#pragma once

#include <span>
#include <string>

#include "dbsp/value/value.h"

namespace freshet {

// With a header and a count. Numbers stand to the right, and control characters are escaped.
// Only the first `most_rows` are shown.
std::string AlignedTable(std::span<const std::string> columns, std::span<const Value> rows,
                         size_t most_rows = SIZE_MAX);

// RFC 4180, with LF line ends. Null is an empty cell, and empty text is "". If `guarded`, text that
// a spreadsheet would run as a formula gets a ' before it.
std::string CsvHeader(std::span<const std::string> columns, bool guarded);
std::string CsvLine(std::span<const std::string> columns, const Value& row, bool guarded);

}  // namespace freshet
