// What the start of a CSV file says of all of it: its delimiter, its header and its columns' types.
#pragma once

#include <string>
#include <vector>

#include "connectors/formats/csv/cells.h"
#include "connectors/formats/format.h"

namespace freshet {

struct CsvColumn {
  Value name;
  CellType cells;
  bool is_sampled = false;  // Some cell of it has a value.
  std::string doubt;  // Why it cannot be read without a setting, if it cannot. It is then text.
  std::string note;   // What is odd about its type, if anything is.
};

struct CsvLayout {
  char delimiter = ',';
  std::vector<CsvColumn> columns;  // None if the sample has no header.
  std::string header;              // As it is written.
  int64_t header_line = 0;         // 0 if a setting names the columns.
  size_t header_end = 0;           // In the sample.
  bool has_title = false;
  bool has_rows = false;

  // The sample is padded for a Block. Unless it `is_whole`, its last row may be cut short.
  static absl::StatusOr<CsvLayout> Of(std::string_view sample, bool is_whole,
                                      const CsvOptions& options);
};

inline constexpr std::string_view kNotUtf8 =
    "the bytes are not UTF-8; name the file's character set with the setting encoding, such as "
    "windows-1252 or utf-16";

}  // namespace freshet
