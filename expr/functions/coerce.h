// What a function accepts where it wants a value of one type.
#pragma once

#include <optional>

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet::expr {

// "expected a number, got text "many""
absl::Status Wanted(std::string_view what, const Value& got);

// A number, or text that spells one.
absl::StatusOr<Value> ToNumber(const Value& value);
// The same, if it is whole and fits.
absl::StatusOr<int64_t> ToInt(const Value& value);
// The same as a decimal, rounded to `scale` if there is one.
absl::StatusOr<Value> ToDecimal(const Value& value, std::optional<int> scale = {});
absl::StatusOr<Value> ToDouble(const Value& value);
// Text, a number or a time.
absl::StatusOr<Value> ToText(const Value& value);
// A time of this type, or text that spells one. A date is also a timestamp.
absl::StatusOr<Value> ToTime(Type type, const Value& value);
// The order of a time and another, or text that spells one.
absl::StatusOr<int> CompareTimes(const Value& a, const Value& b);

}  // namespace freshet::expr
