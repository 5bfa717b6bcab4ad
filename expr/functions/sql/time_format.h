// The patterns of to_char for timestamps.
#pragma once

#include <string>
#include <string_view>

#include "expr/functions/sql/calendar.h"

namespace freshet::expr {

// Fails on a letter outside quotes that starts no known pattern.
absl::StatusOr<std::string> FormatInstant(const DayAndTime& time, std::string_view format);

}  // namespace freshet::expr
