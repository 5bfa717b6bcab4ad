// Timestamps, dates and intervals, and their text. Years run from 1 to 9999, in UTC.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dbsp/value/decimal.h"

namespace freshet {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

struct Timestamp {
  int64_t micros = 0;  // Since 1970.

  // RFC 3339, or the same with a space for the `T`, no zone, no seconds or no time of day.
  static std::optional<Timestamp> Parse(std::string_view text);
  std::string ToString() const;
};

struct Date {
  int64_t days = 0;  // Since 1970.

  static std::optional<Date> Parse(std::string_view text);  // 2026-01-31
  std::string ToString() const;
};

// Months and days stand apart because their length varies.
struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t micros = 0;

  // ISO 8601 (`P1DT2H`) or words (`1 day 2 hours`, `1 day 02:00:00`, `1.5h ago`).
  static std::optional<Interval> Parse(std::string_view text);
  std::string ToString() const;  // ISO 8601.
  // What intervals compare by: microseconds, with a month as 30 days, as in PostgreSQL.
  Int128 Length() const { return (Int128{months} * 30 + days) * kMicrosPerDay + micros; }
};

}  // namespace freshet
