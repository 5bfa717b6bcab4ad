// What SQL knows of a value before any document is read. Functions go by the values that they get;
// these types only decide how a quoted literal is read, and where numbers are widened.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace freshet::expr {

enum class SqlType : uint8_t {
  kAny,  // Nothing is known.
  kBool,
  // From narrow to wide. Each is a floor: the value may turn out to be of a wider one.
  kInt,
  kBigInt,
  kDecimal,
  kDouble,
  kText,
  kDate,
  kTimestamp,
  kInterval,
  kJson,
  kArray,
  kLikeFirst,  // Only of a function's result: the type of its first argument.
};

inline std::string_view NameOf(SqlType type) {
  constexpr std::array<std::string_view, 12> kNames = {
      "any",  "boolean", "integer",   "bigint",   "numeric", "double precision",
      "text", "date",    "timestamp", "interval", "jsonb",   "array"};
  return kNames[static_cast<size_t>(type)];
}

inline bool IsNumeric(SqlType type) { return type >= SqlType::kInt && type <= SqlType::kDouble; }
inline bool IsTemporal(SqlType type) {
  return type >= SqlType::kDate && type <= SqlType::kInterval;
}

}  // namespace freshet::expr
