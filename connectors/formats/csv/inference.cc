#include "connectors/formats/csv/inference.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>

#include "expr/json/writer.h"

namespace freshet {
namespace {

using SampleCells = std::vector<SampleCell>;

bool AllFit(const SampleCells& cells, const CellType& type) {
  return std::ranges::all_of(
      cells, [&](const SampleCell& cell) { return type.Read(cell.text).has_value(); });
}

std::optional<CellType> AsNumbers(const SampleCells& cells, char mark) {
  Type widest = Type::kInt;
  for (const SampleCell& cell : cells) {
    const std::optional<Type> type = NumberTypeOf(cell.text, mark);
    if (!type) return std::nullopt;
    widest = std::max(widest, *type);
  }
  const CellType type{widest, mark};
  return widest != Type::kDecimal || AllFit(cells, type) ? type : CellType{Type::kDouble, mark};
}

std::optional<CellType> AsTimes(const SampleCells& cells, const std::string& format) {
  for (const Type type : {Type::kDate, Type::kTimestamp}) {
    if (const CellType times{.type = type, .date_format = format}; AllFit(cells, times))
      return times;
  }
  return std::nullopt;
}

const SampleCell* FirstWith(const SampleCells& cells, const char* characters) {
  const auto cell = std::ranges::find_if(cells, [&](const SampleCell& each) {
    return each.text.find_first_of(characters) != std::string::npos;
  });
  return cell == cells.end() ? nullptr : &*cell;
}

std::string Doubt(const CsvColumn& column, const SampleCell& cell, std::string_view question,
                  std::string_view setting) {
  return Cat(cell.line, ": column ", Excerpt(column.name), " has ", Quote(cell.text), ", ",
             question, "; say so with the setting ", setting, ", or declare the column as text");
}

// What a column's cells are with either decimal mark.
struct NumberReadings {
  std::optional<CellType> point;
  std::optional<CellType> comma;

  // The mark that they prove, or 0. Where commas also part cells, `1,2` may well be a list.
  char Proven(char delimiter) const {
    if (point.has_value() == comma.has_value()) return 0;
    if (point) return '.';
    return delimiter == ',' ? '\0' : ',';
  }
};

void InferNumbers(const SampleCells& cells, const NumberReadings& readings, char file_mark,
                  char delimiter, CsvColumn& column) {
  const SampleCell* marked = FirstWith(cells, ".,");
  char mark = readings.Proven(delimiter);
  if (mark == 0) mark = file_mark;
  if (mark == 0 && (marked == nullptr || (delimiter != ';' && FirstWith(cells, ",") == nullptr)))
    mark = '.';
  const std::optional<CellType>& chosen = mark == ',' ? readings.comma : readings.point;
  if (mark == 0 || !chosen) {
    column.doubt =
        Doubt(column, marked == nullptr ? cells[0] : *marked,
              "which may have a decimal point or a decimal comma", R"(decimal-mark: "." or ",")");
    return;
  }
  column.cells = *chosen;
  if (mark == '.' && FirstWith(cells, ", '\xC2\xE2") == nullptr) column.cells.decimal_mark = 0;
}

void InferDates(const SampleCells& cells, CsvColumn& column) {
  static const RE2 kDateLike(
      R"((?i)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d|)"
      R"((?:\d\d?[- ])?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ](?:\d\d?,? )?\d\d(?:\d\d)?))"
      R"((?:,?[ T]\d\d?:\d\d.*)?)");
  if (!std::ranges::all_of(
          cells, [](const SampleCell& cell) { return RE2::FullMatch(cell.text, kDateLike); }))
    return;
  std::vector<std::string> fitting;
  for (const char* format :
       {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m.%d.%Y",
        "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"}) {
    const std::optional<CellType> times = AsTimes(cells, format);
    if (!times) continue;
    fitting.emplace_back(format);
    column.cells = *times;
  }
  if (fitting.size() == 1) return;
  const CellType iso{Type::kTimestamp};
  const SampleCell& odd =
      *std::ranges::find_if(cells, [&](const SampleCell& cell) { return !iso.Read(cell.text); });
  column.cells = {};
  column.doubt = fitting.empty()
                     ? Doubt(column, odd, "which looks like a date, but its pattern is not known",
                             "date-format, as in %d/%m/%y or %d-%b-%y")
                     : Doubt(column, odd, "which may have its day or its month first",
                             Cat("date-format: ", absl::StrJoin(fitting, " or ")));
}

// A unit, or a few words such as N/A, make a column of numbers or dates text.
std::string NoteOnText(const SampleCells& cells, const CsvColumn& column) {
  static const RE2 kAmount(R"([-(]?\p{Sc} ?-?[\d.,]+\)?|-?\d[\d., ]*\p{Zs}?[\p{Sc}%])");
  if (std::ranges::all_of(
          cells, [](const SampleCell& cell) { return RE2::FullMatch(cell.text, kAmount); })) {
    return Cat("column ", Excerpt(column.name),
               " is read as text, since its numbers have a unit, as ", Quote(cells[0].text),
               " on line ", cells[0].line, "; save them without it, or declare the column as text");
  }
  const SampleCell* word = nullptr;
  size_t typed = 0;
  size_t words = 0;
  for (const SampleCell& cell : cells) {
    if (NumberTypeOf(cell.text, 0) || Timestamp::Parse(cell.text)) {
      ++typed;
    } else if (cell.text.find_first_not_of("0123456789+") != std::string::npos) {
      word = word == nullptr ? &cell : word;
      if (++words > cells.size() / 2) return "";
    }
  }
  if (word == nullptr || typed <= words) return "";
  return Cat(
      "column ", Excerpt(column.name), " is read as text, since line ", word->line, " has ",
      Quote(word->text),
      "; declare its type under columns, or name what stands for null with the setting null-text");
}

void InferOthers(const SampleCells& cells, const CsvOptions& options, CsvColumn& column) {
  if (AllFit(cells, {Type::kBool})) {
    column.cells = {Type::kBool};
  } else if (const std::optional<CellType> times = AsTimes(cells, "")) {
    column.cells = *times;
  } else if (const std::optional<CellType> formatted = AsTimes(cells, options.date_format)) {
    column.cells = *formatted;
  } else {
    InferDates(cells, column);
  }
  if (column.cells.type == Type::kText) column.note = NoteOnText(cells, column);
}

}  // namespace

void InferTypes(const std::vector<SampleCells>& cells, const CsvOptions& options,
                CsvLayout& layout) {
  std::vector<NumberReadings> numbers(cells.size());
  std::string proven;
  for (size_t i = 0; i < cells.size(); ++i) {
    const bool is_plain = FirstWith(cells[i], ".,") == nullptr;
    if (options.decimal_mark != ',' || is_plain) numbers[i].point = AsNumbers(cells[i], '.');
    if (options.decimal_mark != '.') numbers[i].comma = AsNumbers(cells[i], ',');
    if (const char mark = numbers[i].Proven(layout.delimiter); mark != 0 && !is_plain)
      proven += mark;
  }
  char file_mark = options.decimal_mark;
  if (file_mark == 0 && !proven.empty() && proven.find_first_not_of(proven[0]) == std::string::npos)
    file_mark = proven[0];
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].empty()) continue;
    if (numbers[i].point || numbers[i].comma) {
      InferNumbers(cells[i], numbers[i], file_mark, layout.delimiter, layout.columns[i]);
    } else {
      InferOthers(cells[i], options, layout.columns[i]);
    }
  }
}

}  // namespace freshet
