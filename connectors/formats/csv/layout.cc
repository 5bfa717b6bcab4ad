#include "connectors/formats/csv/layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "connectors/formats/csv/inference.h"
#include "connectors/formats/csv/rows.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

constexpr size_t kRowsForHeader = 100;

struct SampleRow {
  std::string_view text;
  int64_t line = 0;
  size_t width = 0;
  size_t filled = 0;
  bool has_number = false;
  bool follows_gap = false;
};

// Calls `take` with each row that is not blank, until it returns false. The parser has its cells.
void ForEachRow(std::string_view sample, bool is_whole, char delimiter,
                const std::function<bool(std::string_view, int64_t, const RowParser&)>& take) {
  RowScanner scanner(delimiter);
  RowParser parser(delimiter);
  for (int64_t next_line = 1; !sample.empty(); ++next_line) {
    const int64_t line = next_line;
    const std::string_view row = sample.substr(0, scanner.FindEnd(sample, 0, next_line));
    if (row.size() == sample.size() && !is_whole) return;
    sample.remove_prefix(row.size());
    sample.remove_prefix(sample.starts_with("\r\n") ? 2 : std::min<size_t>(1, sample.size()));
    if (parser.Parse(row) && parser.width() > 0 && !take(row, line, parser)) return;
  }
}

std::vector<SampleRow> FirstRows(std::string_view sample, bool is_whole, char delimiter,
                                 size_t from_line) {
  std::vector<SampleRow> rows;
  ForEachRow(
      sample, is_whole, delimiter,
      [&](std::string_view text, int64_t line, const RowParser& parser) {
        if (std::cmp_less(line, from_line)) return true;
        const bool follows_gap =
            !rows.empty() &&
            line > rows.back().line + 1 + std::ranges::count(rows.back().text, '\n');
        SampleRow& row = rows.emplace_back(SampleRow{
            .text = text, .line = line, .width = parser.width(), .follows_gap = follows_gap});
        for (const Cell& cell : parser.cells()) {
          row.filled += cell && !cell->empty() ? 1 : 0;
          row.has_number |= cell && NumberTypeOf(*cell, 0);
        }
        return rows.size() < kRowsForHeader;
      });
  return rows;
}

// Whether `header` names the columns, though `title` comes first. `next` is the row under it.
bool IsUnderTitle(std::span<const SampleRow> title, const SampleRow& header,
                  const SampleRow& next) {
  const auto is_slight = [&](const SampleRow& row) {
    return row.filled == 1 || 2 * row.filled < header.width;
  };
  if (std::ranges::all_of(title, is_slight)) return !header.has_number || header.follows_gap;
  // A title as wide as the table stands apart, and the header shows by having no numbers.
  return header.follows_gap && !next.follows_gap && !header.has_number &&
         (std::ranges::all_of(title,
                              [&](const SampleRow& row) { return row.width < header.width; }) ||
          (next.has_number && std::ranges::none_of(title, &SampleRow::has_number)));
}

const SampleRow& HeaderAmong(const std::vector<SampleRow>& rows) {
  constexpr size_t kMostTitleRows = 20;
  std::vector<size_t> widths;
  for (const SampleRow& row : std::span(rows).subspan(rows.size() / 2)) widths.push_back(row.width);
  std::ranges::sort(widths);
  const size_t usual = widths[widths.size() / 2];
  for (size_t i = 1; usual > 1 && i + 1 < rows.size() && i <= kMostTitleRows; ++i) {
    const bool is_full = rows[i].width >= usual && 2 * rows[i].filled > rows[i].width;
    if (is_full && IsUnderTitle(std::span(rows).first(i), rows[i], rows[i + 1])) return rows[i];
  }
  return rows[0];
}

// The one that splits the header, and most rows as it does the header.
char FindDelimiter(std::string_view sample, bool is_whole, size_t from_line) {
  char best = ',';
  std::tuple<bool, size_t, size_t> best_score;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const std::vector<SampleRow> rows = FirstRows(sample, is_whole, delimiter, from_line);
    if (rows.empty()) continue;
    const SampleRow& header = from_line > 0 ? rows[0] : HeaderAmong(rows);
    RowParser parser(delimiter);
    const size_t agreeing = std::ranges::count_if(
        std::span(&header, rows.data() + rows.size()), [&](const SampleRow& row) {
          return parser.Parse(row.text) && row.width <= header.width &&
                 parser.cells().size() >= header.width;
        });
    const std::tuple score(true, agreeing, header.width);
    if (header.width < 2 || score <= best_score) continue;
    best = delimiter;
    best_score = score;
  }
  return best;
}

absl::StatusOr<std::vector<CsvColumn>> ColumnsNamedIn(const SampleRow& header, char delimiter) {
  if (!IsUtf8(header.text) || header.text.find('\0') != std::string_view::npos)
    return Invalid(header.line, ": ", kNotUtf8);
  RowParser parser(delimiter);
  parser.Parse(header.text);
  std::vector<CsvColumn> columns;
  std::set<std::string> taken;
  for (const Cell& cell : parser.cells().first(header.width)) {
    std::string name(cell.value_or(""));
    name.erase(name.find_last_not_of(" \t") + 1).erase(0, name.find_first_not_of(" \t"));
    if (name.empty()) name = Cat("column", columns.size() + 1);
    if (!taken.insert(name).second) {
      return Invalid(
          header.line, ": the header has the name ", Quote(name),
          " twice; if another line is the header, give its number as the setting header-line");
    }
    columns.push_back({Value::Text(name)});
  }
  return columns;
}

}  // namespace

absl::StatusOr<CsvLayout> CsvLayout::Of(std::string_view sample, bool is_whole,
                                        const CsvOptions& options) {
  if (sample.starts_with("\xFF\xFE") || sample.starts_with("\xFE\xFF"))
    return Invalid("1: ", kNotUtf8);
  CsvLayout layout;
  layout.delimiter =
      options.delimiter ? *options.delimiter : FindDelimiter(sample, is_whole, options.header_line);
  const std::vector<SampleRow> rows =
      FirstRows(sample, is_whole, layout.delimiter, options.header_line);
  if (rows.empty()) return layout;
  const SampleRow& header = options.header_line > 0 ? rows[0] : HeaderAmong(rows);
  ASSIGN_OR_RETURN(layout.columns, ColumnsNamedIn(header, layout.delimiter));
  layout.header = header.text;
  layout.header_line = header.line;
  layout.header_end = header.text.end() - sample.begin();
  layout.has_title = &header != rows.data();
  layout.has_rows = &header != &rows.back();
  if (options.all_text) return layout;

  std::vector<std::vector<SampleCell>> cells(layout.columns.size());
  ForEachRow(sample, is_whole, layout.delimiter,
             [&](std::string_view text, int64_t line, const RowParser& parser) {
               if (line <= header.line || text == header.text || parser.width() > cells.size() ||
                   parser.cells().size() < cells.size())
                 return true;
               for (size_t i = 0; i < cells.size(); ++i) {
                 const Cell& cell = parser.cells()[i];
                 if (cell && !cell->empty() && std::ranges::count(options.null_texts, *cell) == 0)
                   cells[i].push_back({std::string(*cell), line});
               }
               return true;
             });
  InferTypes(cells, options, layout);
  for (size_t i = 0; i < cells.size(); ++i) {
    CsvColumn& column = layout.columns[i];
    column.is_sampled = !cells[i].empty();
    if (column.is_sampled || is_whole) continue;
    column.note = Cat(
        "column ", Excerpt(column.name),
        " is read as text, since it is empty in the first rows; declare its type under columns");
  }
  return layout;
}

}  // namespace freshet
