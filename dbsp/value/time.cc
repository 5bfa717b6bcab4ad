#include "dbsp/value/time.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

namespace freshet {
namespace {

constexpr size_t kDateLength = 10;

std::optional<int64_t> ParseMicros(const char* format, std::string_view text) {
  // With a shorter year, 01-02-03 would be a guess.
  if (text.size() < kDateLength || text.find('-') != 4) return std::nullopt;
  absl::Time time;
  if (!absl::ParseTime(format, {text.data(), text.size()}, &time, nullptr)) return std::nullopt;
  static const absl::Time kFirst = absl::FromCivil(absl::CivilYear(1), absl::UTCTimeZone());
  static const absl::Time kEnd = absl::FromCivil(absl::CivilYear(10'000), absl::UTCTimeZone());
  if (time < kFirst || time >= kEnd) return std::nullopt;
  return absl::ToUnixMicros(time);
}

// Negative unless all are digits.
template <size_t kCount>
int DigitsAt(std::string_view text, size_t at) {
  int number = 0;
  bool are_digits = true;
  for (size_t i = at; i < at + kCount; ++i) {
    are_digits &= text[i] >= '0' && text[i] <= '9';
    number = 10 * number + (text[i] - '0');
  }
  return are_digits ? number : -1;
}

// These two are short cuts for the usual spellings. They leave the others to ParseMicros.
std::optional<int64_t> UsualDays(std::string_view text) {
  if (text.size() < kDateLength || text[4] != '-' || text[7] != '-') return std::nullopt;
  const int year = DigitsAt<4>(text, 0);
  const std::chrono::year_month_day day =
      std::chrono::year(year) / DigitsAt<2>(text, 5) / DigitsAt<2>(text, 8);
  if (year < 1 || !day.ok()) return std::nullopt;
  return std::chrono::sys_days(day).time_since_epoch().count();
}

std::optional<int64_t> UsualMicros(std::string_view text) {
  constexpr size_t kToSeconds = 19;
  if (text.ends_with('Z')) text.remove_suffix(1);
  if (text.size() < kToSeconds || (text[10] != 'T' && text[10] != ' ') || text[13] != ':' ||
      text[16] != ':')
    return std::nullopt;
  const std::optional<int64_t> days = UsualDays(text);
  const int hour = DigitsAt<2>(text, 11);
  const int minute = DigitsAt<2>(text, 14);
  const int second = DigitsAt<2>(text, 17);
  int micros = text.size() == kToSeconds ? 0 : -1;
  if (text.size() == kToSeconds + 4 && text[kToSeconds] == '.')
    micros = 1000 * DigitsAt<3>(text, kToSeconds + 1);
  if (text.size() == kToSeconds + 7 && text[kToSeconds] == '.')
    micros = DigitsAt<6>(text, kToSeconds + 1);
  if (!days || (hour | minute | second | micros) < 0 || hour > 23 || minute > 59 || second > 59)
    return std::nullopt;
  return *days * kMicrosPerDay + hour * kMicrosPerHour + minute * kMicrosPerMinute +
         second * kMicrosPerSecond + micros;
}

std::string FormatMicros(const char* format, int64_t micros) {
  return absl::FormatTime(format, absl::FromUnixMicros(micros), absl::UTCTimeZone());
}

struct Unit {
  std::string_view words;  // Each between spaces.
  std::string_view iso;    // Letters after the `T` are written with it.
  Interval size;
};
constexpr std::array<Unit, 12> kUnits = {{
    {" millennium millennia ", "", {.months = 12'000}},
    {" century centuries ", "", {.months = 1200}},
    {" decade decades ", "", {.months = 120}},
    {" year years yr yrs y ", "y", {.months = 12}},
    {" month months mon mons ", "m", {.months = 1}},
    {" week weeks w ", "w", {.days = 7}},
    {" day days d ", "d", {.days = 1}},
    {" hour hours hr hrs h ", "th", {.micros = kMicrosPerHour}},
    {" minute minutes min mins m ", "tm", {.micros = kMicrosPerMinute}},
    {" second seconds sec secs s ", "ts", {.micros = kMicrosPerSecond}},
    {" millisecond milliseconds msec msecs ms ", "", {.micros = 1000}},
    {" microsecond microseconds usec usecs us ", "", {.micros = 1}},
}};

// Adds the whole part of `amount` times `size` to `field`, and leaves the fraction in `amount`.
template <class Field>
bool AddScaled(Field& field, Decimal& amount, int64_t size) {
  const std::optional<Decimal> product = amount.Times({size, 0});
  if (!product) return false;
  const Int128 one = PowerOfTen(product->scale);
  amount.units = product->units % one;
  return !__builtin_add_overflow(field, product->units / one, &field);
}

// The same, and then the fraction if it is over a half.
template <class Field>
bool AddRounded(Field& field, Decimal amount, int64_t size, bool half_too) {
  if (!AddScaled(field, amount, size)) return false;
  const int sign = amount.units < 0 ? -1 : 1;
  const int to_half = Compare(Decimal{amount.units * sign, amount.scale}, Decimal{5, 1});
  const bool up = to_half > 0 || (to_half == 0 && half_too);
  return !up || !__builtin_add_overflow(field, sign, &field);
}

// As in PostgreSQL, a fraction of years rounds to months, and any other spills into smaller units.
bool AddUnits(Interval& total, std::string_view text, const Unit* unit) {
  std::optional<Decimal> amount = Decimal::Parse(text);
  if (!amount || unit == kUnits.end()) return false;
  Interval size = unit->size;
  if (size.months > 1) {
    Decimal rest = *amount;
    int64_t months = 0;
    return AddScaled(months, rest, size.months) &&
           AddRounded(total.months, *amount, size.months, months % 2 != 0);
  }
  if (size.months != 0) {
    if (!AddScaled(total.months, *amount, 1)) return false;
    size.days = 30;
  }
  if (size.days != 0) {
    if (!AddScaled(total.days, *amount, size.days)) return false;
    size.micros = kMicrosPerDay;
  }
  return AddRounded(total.micros, *amount, size.micros, false);
}

bool AddAmount(Interval& total, std::string_view amount, std::string_view name) {
  const std::string word = " " + std::string(name) + " ";
  return AddUnits(total, amount, std::ranges::find_if(kUnits, [&](const Unit& unit) {
                    return unit.words.find(word) != word.npos;
                  }));
}

bool AddIso(Interval& total, std::string_view text) {
  std::string prefix;
  do {
    if (prefix.empty() && text.starts_with('t')) {
      prefix = "t";
      text.remove_prefix(1);
    }
    const size_t letter = text.find_first_not_of("+-.0123456789");
    if (letter == text.npos ||
        !AddUnits(total, text.substr(0, letter),
                  std::ranges::find(kUnits, prefix + text[letter], &Unit::iso))) {
      return false;
    }
    text.remove_prefix(letter + 1);
  } while (!text.empty());
  return true;
}

// Hours:minutes[:seconds]. A leading minus covers all three.
bool AddClock(Interval& total, const std::string& text) {
  constexpr std::array<std::string_view, 3> kNames = {"hour", "minute", "second"};
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string amount = absl::StrCat(i > 0 && text.starts_with('-') ? "-" : "", parts[i]);
    if (i == kNames.size() || !AddAmount(total, amount, kNames[i])) return false;
    if (i < 2 && amount.find('.') != amount.npos) return false;
  }
  return true;
}

// Takes the first word or number, which need no space between them.
std::string_view TakeIntervalToken(std::string_view& text) {
  const auto skip_spaces = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(" ,"), text.size()));
  };
  skip_spaces();
  const bool word = !text.empty() && absl::ascii_isalpha(text[0]);
  const auto* end = std::ranges::find_if(
      text, [&](char c) { return c == ' ' || c == ',' || absl::ascii_isalpha(c) != word; });
  const std::string_view token(text.begin(), end);
  text.remove_prefix(token.size());
  skip_spaces();
  return token;
}

// A number with no unit is days before a clock time, and seconds at the end.
bool AddWords(Interval& total, std::string_view text) {
  if (text.starts_with('@')) text.remove_prefix(1);
  const bool ago = text.ends_with(" ago");
  if (ago) text.remove_suffix(4);
  do {
    const std::string_view amount = TakeIntervalToken(text);
    if (amount.find(':') != amount.npos) {
      if (!AddClock(total, std::string(amount))) return false;
      continue;
    }
    std::string_view rest = text;
    const std::string_view unit = text.empty() ? "second" : TakeIntervalToken(rest);
    const bool before_clock = unit.find(':') != unit.npos;
    if (!AddAmount(total, amount, before_clock ? "day" : unit)) return false;
    if (!before_clock) text = rest;
  } while (!text.empty());
  return !ago || !(__builtin_sub_overflow(0, total.months, &total.months) ||
                   __builtin_sub_overflow(0, total.days, &total.days) ||
                   __builtin_sub_overflow(0, total.micros, &total.micros));
}

}  // namespace

std::optional<Timestamp> Timestamp::Parse(std::string_view text) {
  if (const std::optional<int64_t> micros = UsualMicros(text)) return Timestamp{*micros};
  std::string spelled(text);
  if (spelled.size() > kDateLength && spelled[kDateLength] == ' ') spelled[kDateLength] = 'T';
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                             "%Y-%m-%d%ET%H:%M%Ez", "%Y-%m-%d%ET%H:%M", "%Y-%m-%d"}) {
    if (const std::optional<int64_t> micros = ParseMicros(format, spelled))
      return Timestamp{*micros};
  }
  return std::nullopt;
}

std::string Timestamp::ToString() const { return FormatMicros("%E4Y-%m-%dT%H:%M:%E*SZ", micros); }

std::optional<Date> Date::Parse(std::string_view text) {
  if (const std::optional<int64_t> days = UsualDays(text); days && text.size() == kDateLength)
    return Date{*days};
  const std::optional<int64_t> micros = ParseMicros("%Y-%m-%d", text);
  if (!micros) return std::nullopt;
  return Date{*micros / kMicrosPerDay};
}

std::string Date::ToString() const { return FormatMicros("%E4Y-%m-%d", days * kMicrosPerDay); }

std::optional<Interval> Interval::Parse(std::string_view text) {
  const std::string lower = absl::AsciiStrToLower({text.data(), text.size()});
  Interval total;
  const bool read = lower.starts_with('p') ? AddIso(total, std::string_view(lower).substr(1))
                                           : AddWords(total, lower);
  return read ? std::optional(total) : std::nullopt;
}

std::string Interval::ToString() const {
  const auto part = [](int64_t amount, const char* letter) {
    return amount == 0 ? std::string() : absl::StrCat(amount, letter);
  };
  const std::string date = part(months / 12, "Y") + part(months % 12, "M") + part(days, "D");
  std::string time =
      part(micros / kMicrosPerHour, "H") + part(micros % kMicrosPerHour / kMicrosPerMinute, "M");
  const Decimal seconds = Decimal{micros % kMicrosPerMinute, 6}.WithoutTrailingZeros();
  if (seconds.units != 0 || (date.empty() && time.empty())) time += seconds.ToString() + "S";
  return absl::StrCat("P", date, time.empty() ? "" : "T", time);
}

}  // namespace freshet
