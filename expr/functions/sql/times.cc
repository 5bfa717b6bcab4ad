// Functions that take times apart and put them together. All of them work in UTC.

#include <cmath>

#include "dbsp/value/compare.h"
#include "expr/functions/sql/calendar.h"
#include "expr/functions/sql/checks.h"
#include "expr/functions/sql/time_format.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

// Up to kMillennium, from short to long.
enum class TimeField : uint8_t {
  kMicrosecond,
  kMillisecond,
  kSecond,
  kMinute,
  kHour,
  kDay,
  kWeek,
  kMonth,
  kQuarter,
  kYear,
  kDecade,
  kCentury,
  kMillennium,
  kDow,
  kIsoDow,
  kDoy,
  kIsoYear,
  kEpoch
};

struct TimeUnit {
  TimeField field;
  std::string_view words;  // Each between spaces.
  int64_t micros = 0;
  int64_t months = 0;
};

constexpr std::array<TimeUnit, 18> kTimeUnits = {{
    {TimeField::kMicrosecond, " microsecond microseconds usec usecs us ", 1},
    {TimeField::kMillisecond, " millisecond milliseconds msec msecs ms ", 1000},
    {TimeField::kSecond, " second seconds sec secs s ", kMicrosPerSecond},
    {TimeField::kMinute, " minute minutes min mins m ", kMicrosPerMinute},
    {TimeField::kHour, " hour hours hr hrs h ", kMicrosPerHour},
    {TimeField::kDay, " day days d ", kMicrosPerDay},
    {TimeField::kWeek, " week weeks w "},
    {TimeField::kMonth, " month months mon mons ", 0, 1},
    {TimeField::kQuarter, " quarter qtr ", 0, 3},
    {TimeField::kYear, " year years yr yrs y ", 0, 12},
    {TimeField::kDecade, " decade decades ", 0, 120},
    {TimeField::kCentury, " century centuries ", 0, 1200},
    {TimeField::kMillennium, " millennium millennia ", 0, 12'000},
    {TimeField::kDow, " dow "},
    {TimeField::kIsoDow, " isodow "},
    {TimeField::kDoy, " doy "},
    {TimeField::kIsoYear, " isoyear "},
    {TimeField::kEpoch, " epoch "},
}};

absl::StatusOr<TimeUnit> FindTimeUnit(const Value& name) {
  const std::string word = Cat(' ', AsciiLower(name.as_text()), ' ');
  for (const TimeUnit& unit : kTimeUnits) {
    if (unit.words.find(word) != word.npos && name.as_text().find(' ') == word.npos) return unit;
  }
  return Wanted("a unit such as year, day or second", name);
}

absl::Status UnitNotSupported(const Arguments& args, const Value& time) {
  return Invalid("the unit ", Excerpt(args[0]), " is not supported for ", TypeName(time.type()));
}

Result TruncateTime(const Arguments& args) {
  ASSIGN_OR_RETURN(const TimeUnit unit, FindTimeUnit(args[0]));
  ASSIGN_OR_RETURN(const Value time, SqlTime(args[1]));
  if (unit.field > TimeField::kMillennium) return UnitNotSupported(args, time);
  if (time.type() == Type::kInterval) {
    const auto [months, days, micros] = time.as_interval();
    if (unit.field == TimeField::kWeek) return UnitNotSupported(args, time);
    if (unit.months != 0) return IntervalResult(months - months % unit.months, 0, 0);
    return IntervalResult(months, days,
                          unit.field == TimeField::kDay ? 0 : micros - micros % unit.micros);
  }
  const int64_t instant = InstantOf(time);
  if (unit.micros != 0)
    return TimestampResult(instant - (instant % unit.micros + unit.micros) % unit.micros);
  const DayAndTime parts = DayAndTime::Of(instant);
  if (unit.field == TimeField::kWeek) return TimestampResult(StartOf(parts.Thursday() - 3));
  // Centuries and millennia start with a year that ends in 1.
  const absl::CivilMonth origin(unit.field >= TimeField::kCentury ? 1 : 0, 1);
  const absl::CivilMonth month(parts.day);
  return TimestampResult(StartOf(absl::CivilDay(month - (month - origin) % unit.months)));
}

Result BinTime(const Arguments& args) {
  ASSIGN_OR_RETURN(const Interval stride, SqlInterval(args[0]));
  ASSIGN_OR_RETURN(const int64_t instant, SqlInstant(args[1]));
  ASSIGN_OR_RETURN(const int64_t origin, SqlInstant(args[2]));
  const Int128 length = stride.Length();
  if (stride.months != 0 || length <= 0)
    return Wanted("a positive stride with no months or years", args[0]);
  return TimestampResult(instant - ((instant - origin) % length + length) % length);
}

// For the units below a day.
Decimal ClockField(TimeField field, int64_t micros) {
  if (field == TimeField::kHour) return {micros / kMicrosPerHour, 0};
  if (field == TimeField::kMinute) return {micros / kMicrosPerMinute % 60, 0};
  return {micros % kMicrosPerMinute, 3 * static_cast<int>(field)};
}

std::optional<Decimal> IntervalField(const TimeUnit& unit, const Interval& interval) {
  const int64_t months = interval.months % 12;
  if (unit.field < TimeField::kDay) return ClockField(unit.field, interval.micros);
  if (unit.field == TimeField::kDay) return Decimal{interval.days, 0};
  if (unit.field == TimeField::kMonth) return Decimal{months, 0};
  if (unit.field == TimeField::kQuarter) return Decimal{months / 3 + 1, 0};
  if (unit.months != 0) return Decimal{interval.months / unit.months, 0};
  if (unit.field != TimeField::kEpoch) return std::nullopt;
  // A year counts as 365.25 days, which is 126 hours more than its twelve months.
  return Decimal{interval.Length() + Int128{interval.months / 12} * 126 * kMicrosPerHour, 6};
}

int64_t CalendarField(const TimeUnit& unit, const DayAndTime& time) {
  switch (unit.field) {
    case TimeField::kDay:
      return time.day.day();
    case TimeField::kWeek:
      return time.IsoWeek();
    case TimeField::kMonth:
    case TimeField::kQuarter:
      return (time.day.month() - 1) / unit.months + 1;
    case TimeField::kDecade:
      return time.day.year() / 10;
    case TimeField::kDow:
      return time.Weekday() % 7;
    case TimeField::kIsoDow:
      return time.Weekday();
    case TimeField::kDoy:
      return absl::GetYearDay(time.day);
    case TimeField::kIsoYear:
      return time.Thursday().year();
    default:
      return (time.day.year() - 1) * 12 / unit.months + 1;
  }
}

// extract refuses the hour of a date, where date_part gives that of its midnight.
Result ExtractField(const Arguments& args, bool date_has_clock) {
  ASSIGN_OR_RETURN(const TimeUnit unit, FindTimeUnit(args[0]));
  ASSIGN_OR_RETURN(const Value time, SqlTime(args[1]));
  if (time.type() == Type::kInterval) {
    const std::optional<Decimal> field = IntervalField(unit, time.as_interval());
    if (!field) return UnitNotSupported(args, time);
    return Value::Of(*field);
  }
  const bool date = time.type() == Type::kDate;
  const int64_t instant = InstantOf(time);
  if (unit.field == TimeField::kEpoch)
    return Value::Of(date ? Decimal{instant / kMicrosPerSecond, 0} : Decimal{instant, 6});
  const DayAndTime parts = DayAndTime::Of(instant);
  if (unit.field >= TimeField::kDay) return Value::Of(Decimal{CalendarField(unit, parts), 0});
  if (date && !date_has_clock) return UnitNotSupported(args, time);
  return Value::Of(ClockField(unit.field, parts.micros));
}

Result DatePart(const Arguments& args) {
  ASSIGN_OR_RETURN(const Value field, ExtractField(args, true));
  return Value::Double(field.ToDouble());
}

Result MakeDate(const Arguments& args) {
  const auto part = [&](size_t i) { return std::clamp<int64_t>(args[i].as_int(), 0, 10'000); };
  const absl::CivilDay day(part(0), part(1), part(2));
  if (day.month() != part(1) || day.day() != part(2)) return OutOfRange("the month or day");
  return DateResult(day - kEpochDay);
}

absl::StatusOr<Int128> SecondsInMicros(double seconds) {
  if (std::abs(seconds) > 1e13) return OutOfRange("the number of seconds");
  return static_cast<Int128>(std::rint(seconds * 1e6));
}

Result MakeTimestamp(const Arguments& args) {
  ASSIGN_OR_RETURN(const Value date, MakeDate(args));
  ASSIGN_OR_RETURN(const Int128 seconds, SecondsInMicros(args[5].ToDouble()));
  const Int128 hour = args[3].as_int();
  const Int128 minute = args[4].as_int();
  const Int128 micros = hour * kMicrosPerHour + minute * kMicrosPerMinute + seconds;
  if (std::min({hour, minute, seconds}) < 0 || minute > 59 || seconds > kMicrosPerMinute ||
      micros > kMicrosPerDay)
    return OutOfRange("the time of day");
  return TimestampResult(InstantOf(date) + micros);
}

// Years, months, weeks, days, hours, minutes and seconds.
Result MakeInterval(const Arguments& args) {
  const auto part = [&](size_t i) -> Int128 { return i < args.size() ? args[i].as_int() : 0; };
  ASSIGN_OR_RETURN(const Int128 seconds,
                   SecondsInMicros(args.size() == 7 ? args[6].ToDouble() : 0));
  return IntervalResult(part(0) * 12 + part(1), part(2) * 7 + part(3),
                        part(4) * kMicrosPerHour + part(5) * kMicrosPerMinute + seconds);
}

// PostgreSQL rounds the seconds since 2000, which can differ in the last digit.
Result FromEpochSeconds(const Arguments& args) {
  const Int128 origin = StartOf(absl::CivilDay(2000, 1, 1));
  ASSIGN_OR_RETURN(const Int128 micros,
                   SecondsInMicros(args[0].ToDouble() - static_cast<double>(origin) / 1e6));
  return TimestampResult(origin + micros);
}

Result TimeToChar(const Arguments& args) {
  ASSIGN_OR_RETURN(const int64_t instant, SqlInstant(args[0]));
  if (args[1].as_text().empty()) return Value();
  ASSIGN_OR_RETURN(const std::string text,
                   FormatInstant(DayAndTime::Of(instant), args[1].as_text()));
  return Value::Text(text);
}

// Field by field. A borrowed month is as long as that of the earlier time.
Result AgeBetween(const Arguments& args) {
  ASSIGN_OR_RETURN(const int64_t a, SqlInstant(args[0]));
  ASSIGN_OR_RETURN(const int64_t b, SqlInstant(args[1]));
  const DayAndTime late = DayAndTime::Of(std::max(a, b));
  const DayAndTime early = DayAndTime::Of(std::min(a, b));
  int64_t months = absl::CivilMonth(late.day) - absl::CivilMonth(early.day);
  int64_t days = late.day.day() - early.day.day();
  int64_t micros = late.micros - early.micros;
  if (micros < 0) {
    micros += kMicrosPerDay;
    --days;
  }
  if (days < 0) {
    days += DaysIn(absl::CivilMonth(early.day));
    --months;
  }
  const Int128 sign = a < b ? -1 : 1;
  return IntervalResult(sign * months, sign * days, sign * micros);
}

Result AtTimeZone(const Arguments& args) {
  const std::string zone = AsciiLower(args[0].as_text());
  if (zone != "utc" && zone != "etc/utc" && zone != "gmt" && zone != "z")
    return Wanted("UTC, the only zone supported", args[0]);
  ASSIGN_OR_RETURN(const int64_t instant, SqlInstant(args[1]));
  return TimestampResult(instant);
}

}  // namespace

std::vector<Function> SqlTimeFunctions() {
  using enum SqlType;
  return {
      CheckedFunction("date_trunc", {kText, kAny}, kAny, TruncateTime),
      CheckedFunction("date_bin", {kInterval, kTimestamp, kTimestamp}, kTimestamp, BinTime),
      CheckedFunction("extract", {kText, kAny}, kDecimal,
                      [](const Arguments& args) { return ExtractField(args, false); }),
      CheckedFunction("date_part", {kText, kAny}, kDouble, DatePart),
      CheckedFunction("make_date", {kInt, kInt, kInt}, kDate, MakeDate),
      CheckedFunction("make_timestamp", {kInt, kInt, kInt, kInt, kInt, kDouble}, kTimestamp,
                      MakeTimestamp),
      CheckedFunction("make_interval", {kInt, kInt, kInt, kInt, kInt, kInt, kDouble}, kInterval,
                      MakeInterval, 7),
      CheckedFunction("to_timestamp", {kDouble}, kTimestamp, FromEpochSeconds),
      CheckedFunction("to_char", {kTimestamp, kText}, kText, TimeToChar),
      CheckedFunction("age", {kTimestamp, kTimestamp}, kInterval, AgeBetween),
      CheckedFunction("timezone", {kText, kTimestamp}, kTimestamp, AtTimeZone),
  };
}

}  // namespace freshet::expr
