#include "expr/functions/sql/time_format.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include "expr/functions/sql/checks.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December"};
constexpr std::array<std::string_view, 7> kDayNames = {
    "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};

bool TakePattern(std::string_view& format, std::string_view pattern) {
  if (!format.starts_with(pattern)) return false;
  format.remove_prefix(pattern.size());
  return true;
}

std::optional<std::string> TakeNumberPattern(std::string_view& format, const DayAndTime& time,
                                             bool padded) {
  struct Pattern {
    std::string_view name;
    int width;
    int64_t number;
  };
  const int64_t hour = time.micros / kMicrosPerHour;
  const int64_t day_of_year = absl::GetYearDay(time.day);
  // A name stands before any that it starts with.
  for (const auto& [name, width, number] : std::initializer_list<Pattern>{
           {"YYYY", 4, time.day.year()},
           {"YY", 2, time.day.year() % 100},
           {"IYYY", 4, time.Thursday().year()},
           {"IW", 2, time.IsoWeek()},
           {"IDDD", 3, (time.IsoWeek() - 1) * 7 + time.Weekday()},
           {"ID", 1, time.Weekday()},
           {"Q", 1, (time.day.month() + 2) / 3},
           {"MM", 2, time.day.month()},
           {"WW", 2, (day_of_year + 6) / 7},
           {"DDD", 3, day_of_year},
           {"DD", 2, time.day.day()},
           {"D", 1, time.Weekday() % 7 + 1},
           {"HH24", 2, hour},
           {"HH12", 2, (hour + 11) % 12 + 1},
           {"HH", 2, (hour + 11) % 12 + 1},
           {"MI", 2, time.micros / kMicrosPerMinute % 60},
           {"SSSSS", 1, time.micros / kMicrosPerSecond},
           {"SSSS", 1, time.micros / kMicrosPerSecond},
           {"SS", 2, time.micros / kMicrosPerSecond % 60},
           {"MS", 3, time.micros / 1000 % 1000},
           {"US", 6, time.micros % kMicrosPerSecond},
       }) {
    if (TakePattern(format, name) || TakePattern(format, AsciiLower(name)))
      return absl::StrFormat("%0*d", padded || name == "MS" || name == "US" ? width : 1, number);
  }
  return std::nullopt;
}

// The word takes the case of its pattern.
std::optional<std::string> TakeWordPattern(std::string_view& format, const DayAndTime& time,
                                           bool padded) {
  const std::string month(kMonthNames[time.day.month() - 1]);
  const std::string day(kDayNames[time.Weekday() - 1]);
  const std::string half = time.micros < 12 * kMicrosPerHour ? "AM" : "PM";
  const int width = padded ? 9 : 1;
  for (const auto& [name, word] : std::initializer_list<std::pair<std::string, std::string>>{
           {"Month", absl::StrFormat("%-*s", width, month)},
           {"Mon", month.substr(0, 3)},
           {"Day", absl::StrFormat("%-*s", width, day)},
           {"Dy", day.substr(0, 3)},
           {"AM", half},
           {"PM", half},
       }) {
    if (TakePattern(format, name)) return word;
    if (TakePattern(format, absl::AsciiStrToUpper(name))) return absl::AsciiStrToUpper(word);
    if (TakePattern(format, AsciiLower(name))) return AsciiLower(word);
  }
  return std::nullopt;
}

// After an opening quote.
std::string TakeQuotedPattern(std::string_view& format) {
  std::string text;
  while (!format.empty() && !TakePattern(format, "\"")) {
    if (format.size() > 1) TakePattern(format, "\\");
    text += format[0];
    format.remove_prefix(1);
  }
  return text;
}

}  // namespace

absl::StatusOr<std::string> FormatInstant(const DayAndTime& time, std::string_view format) {
  std::string text;
  while (!format.empty()) {
    if (TakePattern(format, "\\\"")) {
      text += '"';
    } else if (TakePattern(format, "\"")) {
      text += TakeQuotedPattern(format);
    } else if (!absl::ascii_isalpha(format[0]) || format[0] == 'Z') {
      text += format[0];
      format.remove_prefix(1);
    } else {
      const bool padded = !TakePattern(format, "FM") && !TakePattern(format, "fm");
      std::optional<std::string> field = TakeWordPattern(format, time, padded);
      if (!field) field = TakeNumberPattern(format, time, padded);
      if (!field)
        return Invalid("the pattern at ", Quote(format),
                       " is not supported; put plain letters in double quotes");
      text += *field;
    }
  }
  return text;
}

}  // namespace freshet::expr
