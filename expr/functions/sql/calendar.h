// Reading times, and arithmetic on them, by PostgreSQL's rules.
#pragma once

#include <absl/time/civil_time.h>

#include "expr/functions/function.h"

namespace freshet::expr {

inline constexpr absl::CivilDay kEpochDay(1970, 1, 1);

// An instant as a day and a time of day.
struct DayAndTime {
  absl::CivilDay day;
  int64_t micros = 0;

  static DayAndTime Of(int64_t instant);
  // Monday is 1.
  int64_t Weekday() const { return static_cast<int64_t>(absl::GetWeekday(day)) + 1; }
  // An ISO week belongs to the year of its Thursday.
  absl::CivilDay Thursday() const { return day + (4 - Weekday()); }
  int64_t IsoWeek() const { return (absl::GetYearDay(Thursday()) + 6) / 7; }
};

inline Int128 StartOf(absl::CivilDay day) { return Int128{day - kEpochDay} * kMicrosPerDay; }
inline int64_t DaysIn(absl::CivilMonth month) {
  return absl::CivilDay(month + 1) - absl::CivilDay(month);
}

// Each fails if the result is out of range.
Result TimestampResult(Int128 micros);
Result DateResult(Int128 days);
Result IntervalResult(Int128 months, Int128 days, Int128 micros);

enum class Zone : uint8_t { kHonoured, kIgnored };

// Of a timestamp, a date, or text that spells one.
absl::StatusOr<int64_t> SqlInstant(const Value& value, Zone zone = Zone::kHonoured);
absl::StatusOr<Interval> SqlInterval(const Value& value);
// A time as it is, or text as the date, timestamp or interval that it spells.
Result SqlTime(const Value& value);

// Months first, with the day cut back to the month's last; then days; then the rest.
Result ShiftInstant(int64_t instant, const Interval& by, int sign);
// a + sign * b, where each is a time, text that spells one, or a number of days.
Result AddSqlTimes(const Value& a, const Value& b, int sign);
// Fractions of months spill into days, and fractions of days into the time.
Result ScaleInterval(const Interval& interval, double factor, bool divide);

}  // namespace freshet::expr
