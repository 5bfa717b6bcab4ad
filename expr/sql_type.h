// What SQL knows of a value before any document is read. Functions go by the values that they get;
// these types only decide how a quoted literal is read, and where numbers are widened.
#pragma once

#include <cstdint>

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

inline bool IsNumeric(SqlType type) { return type >= SqlType::kInt && type <= SqlType::kDouble; }
inline bool IsTemporal(SqlType type) {
  return type >= SqlType::kDate && type <= SqlType::kInterval;
}

}  // namespace freshet::expr
