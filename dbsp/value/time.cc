#include "dbsp/value/time.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <vector>

namespace freshet {
namespace {

constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
constexpr size_t kDateLength = 10;

std::optional<int64_t> ParseMicros(const char* format, std::string_view text) {
  // With a shorter year, 01-02-03 would be a guess.
  if (text.size() < kDateLength || text.find('-') != 4) return std::nullopt;
  absl::Time time;
  if (!absl::ParseTime(format, {text.data(), text.size()}, &time, nullptr)) return std::nullopt;
  const int64_t year = absl::ToCivilYear(time, absl::UTCTimeZone()).year();
  if (year < 1 || year > 9999) return std::nullopt;
  return absl::ToUnixMicros(time);
}

std::string FormatMicros(const char* format, int64_t micros) {
  return absl::FormatTime(format, absl::FromUnixMicros(micros), absl::UTCTimeZone());
}

struct Unit {
  std::string_view word;
  std::string_view iso;  // Letters after the `T` are written with it.
  Interval size;
};
constexpr std::array<Unit, 12> kUnits = {{
    {"year", "y", {.months = 12}},
    {"month", "m", {.months = 1}},
    {"mon", "", {.months = 1}},
    {"week", "w", {.days = 7}},
    {"day", "d", {.days = 1}},
    {"hour", "th", {.micros = kMicrosPerHour}},
    {"minute", "tm", {.micros = kMicrosPerMinute}},
    {"min", "", {.micros = kMicrosPerMinute}},
    {"second", "ts", {.micros = kMicrosPerSecond}},
    {"sec", "", {.micros = kMicrosPerSecond}},
    {"millisecond", "", {.micros = 1000}},
    {"microsecond", "", {.micros = 1}},
}};

// Adds `amount` times `size` to `field`, unless that leaves a fraction or overflows.
template <class Field>
bool AddScaled(Field& field, const Decimal& amount, int64_t size) {
  const std::optional<Decimal> product = amount.Times({size, 0});
  const std::optional<Int128> whole = product ? product->AsWhole() : std::nullopt;
  return whole && !__builtin_add_overflow(field, *whole, &field);
}

bool AddAmount(Interval& total, std::string_view amount, std::string_view Unit::*spelling,
               std::string_view name) {
  const std::optional<Decimal> number = Decimal::Parse(amount);
  const auto* unit = std::ranges::find(kUnits, name, spelling);
  return number && !name.empty() && unit != kUnits.end() &&
         AddScaled(total.months, *number, unit->size.months) &&
         AddScaled(total.days, *number, unit->size.days) &&
         AddScaled(total.micros, *number, unit->size.micros);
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
        !AddAmount(total, text.substr(0, letter), &Unit::iso, prefix + text[letter])) {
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
    if (i == kNames.size() || !AddAmount(total, amount, &Unit::word, kNames[i])) return false;
  }
  return true;
}

bool AddWords(Interval& total, const std::string& text) {
  const std::vector<std::string> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& amount = words[i];
    if (amount.find(':') != amount.npos) {
      if (!AddClock(total, amount)) return false;
      continue;
    }
    if (++i == words.size()) return false;
    std::string_view unit = words[i];
    if (unit.ends_with('s')) unit.remove_suffix(1);
    if (!AddAmount(total, amount, &Unit::word, unit)) return false;
  }
  return !words.empty();
}

}  // namespace

std::optional<Timestamp> Timestamp::Parse(std::string_view text) {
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
  Decimal seconds{micros % kMicrosPerMinute, 6};
  while (seconds.scale > 0 && seconds.units % 10 == 0)
    seconds = {seconds.units / 10, seconds.scale - 1};
  if (seconds.units != 0 || (date.empty() && time.empty())) time += seconds.ToString() + "S";
  return absl::StrCat("P", date, time.empty() ? "" : "T", time);
}

}  // namespace freshet
