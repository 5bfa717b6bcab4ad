#include "connectors/formats/tabular.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <vector>

#include "expr/json/writer.h"
#include "expr/status.h"
#include "expr/terminal.h"

namespace freshet {
namespace {

std::string CellText(const Value& cell) {
  if (cell.is_text()) return std::string(cell.as_text());
  return cell.is_number() || cell.is_time() ? ScalarText(cell) : ToJson(cell);
}

struct ShownCell {
  std::string text;
  size_t width = 0;
  bool to_the_right = false;

  explicit ShownCell(const Value& value)
      : text(value.is_null() ? "NULL" : EscapeControls(CellText(value), Lines::kEscape)),
        width(DisplayWidth(text)),
        to_the_right(value.is_number()) {}
};

std::string AlignedLine(std::span<const ShownCell> cells, std::span<const size_t> widths) {
  std::string line;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string padding(widths[i] - cells[i].width, ' ');
    line += i == 0 ? " " : " | ";
    line += cells[i].to_the_right ? padding + cells[i].text : cells[i].text;
    if (!cells[i].to_the_right && i + 1 < cells.size()) line += padding;
  }
  return line + "\n";
}

std::string CsvCell(const Value& cell, bool guarded) {
  if (cell.is_null()) return "";
  std::string text = CellText(cell);
  if (cell.is_number() || cell.is_bool()) return text;
  const size_t first = text.find_first_not_of(" \n");
  if (guarded && first != text.npos && std::string_view("=+-@\t\r").find(text[first]) != text.npos)
    text.insert(0, "'");
  // Quotes also tell text from a number, and keep it whole where cells are split at `;` or a tab.
  const bool plain = text.find_first_of(",;\t\"\r\n") == text.npos && !text.starts_with(' ') &&
                     !text.ends_with(' ') && !text.empty() && !Decimal::Parse(text);
  return plain || cell.is_time() ? text
                                 : Cat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"");
}

}  // namespace

std::string AlignedTable(std::span<const std::string> columns, std::span<const Value> rows,
                         size_t most_rows) {
  const std::span<const Value> shown = rows.first(std::min(rows.size(), most_rows));
  std::vector<std::vector<ShownCell>> lines(1 + shown.size());
  std::vector<size_t> widths(columns.size());
  for (size_t line = 0; line < lines.size(); ++line) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const ShownCell& cell = lines[line].emplace_back(
          line == 0 ? Value::Text(columns[i]) : FieldOf(shown[line - 1], columns[i]));
      widths[i] = std::max(widths[i], cell.width);
    }
  }
  std::string table = AlignedLine(lines[0], widths);
  for (size_t i = 0; i < widths.size(); ++i)
    table += Cat(i == 0 ? "" : "+", std::string(widths[i] + 2, '-'));
  table = columns.empty() ? "" : table + '\n';
  for (const std::vector<ShownCell>& line : std::span(lines).subspan(1))
    table += AlignedLine(line, widths);
  return Cat(table, "(", shown.size() < rows.size() ? Cat(shown.size(), " of ") : "", rows.size(),
             rows.size() == 1 ? " row)\n" : " rows)\n");
}

std::string CsvHeader(std::span<const std::string> columns, bool guarded) {
  std::string line;
  for (size_t i = 0; i < columns.size(); ++i)
    line += Cat(i == 0 ? "" : ",", CsvCell(Value::Text(columns[i]), guarded));
  return line + "\n";
}

std::string CsvLine(std::span<const std::string> columns, const Value& row, bool guarded) {
  std::string line;
  for (size_t i = 0; i < columns.size(); ++i)
    line += Cat(i == 0 ? "" : ",", CsvCell(FieldOf(row, columns[i]), guarded));
  return line + "\n";
}

}  // namespace freshet
