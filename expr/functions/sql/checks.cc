#include "expr/functions/sql/checks.h"

#include <absl/strings/ascii.h>

#include <charconv>
#include <cmath>

namespace freshet::expr {

absl::Status CheckSqlType(SqlType type, const Value& value) {
  const auto demand = [&](bool holds, std::string_view what) {
    return holds ? absl::OkStatus() : Wanted(what, value);
  };
  switch (type) {
    case SqlType::kBool:
      return demand(value.is_bool(), "a boolean");
    case SqlType::kInt:
    case SqlType::kBigInt:
      return demand(value.is_int(), "an integer");
    case SqlType::kDecimal:
    case SqlType::kDouble:
      return demand(value.is_number(), "a number");
    case SqlType::kText:
      return demand(value.is_text(), "text");
    case SqlType::kArray:
      return demand(value.is_list(), "a list");
    default:
      return absl::OkStatus();
  }
}

Function CheckedFunction(std::string_view name, const std::vector<SqlType>& takes, SqlType gives,
                         std::function<Result(const Arguments&)> body, size_t optional) {
  auto checked = [takes, body = std::move(body)](const Arguments& args) -> Result {
    for (size_t i = 0; i < args.size(); ++i) RETURN_IF_ERROR(CheckSqlType(takes[i], args[i]));
    return body(args);
  };
  return StrictFunction(name, takes, gives, std::move(checked), optional);
}

Result IntResult(Int128 number) {
  if (number != static_cast<int64_t>(number))
    return Invalid("the result overflows a 64-bit integer");
  return Value::Int(static_cast<int64_t>(number));
}

Result DoubleResult(double number) {
  if (std::isnan(number)) return OutOfRange("an argument");
  if (std::isinf(number)) return Invalid("the result overflows a double");
  return Value::Double(number);
}

Result DecimalResult(const std::optional<Decimal>& number) {
  if (!number) return Invalid("the result overflows 38 digits");
  return Value::Of(*number);
}

absl::StatusOr<Decimal> NumericOf(const Value& number) {
  if (!number.is_double()) return number.as_decimal();
  std::array<char, 32> text{};
  char* end =
      std::to_chars(text.begin(), text.end(), number.as_double(), std::chars_format::general, 15)
          .ptr;
  const std::optional<Decimal> exact = ParseNumeric({text.data(), end});
  if (!exact) return Wanted("a number of at most 38 digits", number);
  return *exact;
}

std::optional<Decimal> ParseNumeric(std::string_view text) {
  std::optional<Decimal> number = Decimal::Parse(text);
  if (number || !Decimal::Parse(text, 0)) return number;
  for (int scale = Decimal::kMaxDigits; !number; --scale) number = Decimal::Parse(text, scale);
  return number;
}

std::string_view WithoutSpaces(std::string_view text) {
  const absl::string_view inner = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {inner.data(), inner.size()};
}

std::string AsciiLower(std::string_view text) {
  return absl::AsciiStrToLower({text.data(), text.size()});
}

}  // namespace freshet::expr
