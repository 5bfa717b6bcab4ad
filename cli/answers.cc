#include "cli/answers.h"

#include <absl/strings/str_split.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "connectors/formats/tabular.h"
#include "expr/json/writer.h"
#include "expr/terminal.h"
#include "pipeline/runtime/descriptor.h"

namespace freshet::cli {
namespace {

bool OnTerminal() { return isatty(STDOUT_FILENO) != 0; }

std::string AnswerText(const sql::Answer& answer, const Arguments& arguments, size_t most_rows) {
  if (arguments.output == "table" || (arguments.output.empty() && OnTerminal()))
    return AlignedTable(answer.columns, answer.rows, most_rows);
  const bool csv = arguments.output == "csv";
  std::string text =
      csv && !answer.columns.empty() ? CsvHeader(answer.columns, !arguments.raw_csv) : "";
  JsonBuffer json;
  for (const Value& row : std::span(answer.rows).first(std::min(answer.rows.size(), most_rows))) {
    if (csv) {
      text += CsvLine(answer.columns, row, !arguments.raw_csv);
    } else {
      json.Write(row);
      json.Raw("\n");
    }
  }
  return text.append(json.text());
}

}  // namespace

absl::Status PrintText(std::string_view text) {
  return OnTerminal() ? WriteAll(STDOUT_FILENO, EscapeControls(text, Lines::kKeep))
                      : WriteAll(STDOUT_FILENO, text);
}

absl::Status PrintAnswer(const sql::Answer& answer, const Arguments& arguments) {
  return PrintText(AnswerText(answer, arguments, SIZE_MAX));
}

absl::Status RedrawAnswer(const sql::Answer& answer, const Arguments& arguments) {
  if (!OnTerminal()) return PrintText(AnswerText(answer, arguments, SIZE_MAX) + "\n");
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0)
    window = {24, 80};
  constexpr int kFrameLines = 4;  // The header, its rule, the count and the cursor.
  const std::string text = EscapeControls(
      AnswerText(answer, arguments, std::max(1, window.ws_row - kFrameLines)), Lines::kKeep);
  // From the top left, clearing the rest of each line and of the screen, so that nothing flickers.
  std::string screen = "\033[H";
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty()))
    screen += Cat(FirstColumns({line.data(), line.size()}, window.ws_col - 1), "\033[K\n");
  return WriteAll(STDOUT_FILENO, screen + "\033[J");
}

}  // namespace freshet::cli
