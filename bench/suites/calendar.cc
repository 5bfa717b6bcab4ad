#include "bench/suites/calendar.h"

#include <chrono>

#include "bench/suites/json.h"

namespace freshet::suites {

std::string DateText(int64_t days) {
  const std::chrono::year_month_day date(std::chrono::sys_days{std::chrono::days(days)});
  return Padded(static_cast<int>(date.year()), 4) + '-' +
         Padded(static_cast<unsigned>(date.month()), 2) + '-' +
         Padded(static_cast<unsigned>(date.day()), 2);
}

std::string TimeText(int64_t seconds) {
  return DateText(seconds / kSecondsPerDay) + 'T' + Padded(seconds / 3600 % 24, 2) + ':' +
         Padded(seconds / 60 % 60, 2) + ':' + Padded(seconds % 60, 2) + 'Z';
}

}  // namespace freshet::suites
