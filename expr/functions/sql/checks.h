// What SQL's functions demand of their arguments and results.
#pragma once

#include "expr/functions/coerce.h"
#include "expr/functions/sql/sql_function.h"

namespace freshet::expr {

// Fails unless the value is of that type, where any number serves as a decimal or a double.
// Times and JSON are not checked.
absl::Status CheckSqlType(SqlType type, const Value& value);

// A strict function whose body sees only arguments that pass CheckSqlType().
Function CheckedFunction(std::string_view name, const std::vector<SqlType>& takes, SqlType gives,
                         std::function<Result(const Arguments&)> body, size_t optional = 0);

inline absl::Status OutOfRange(std::string_view what) { return Invalid(what, " is out of range"); }
Result IntResult(Int128 number);
Result DoubleResult(double number);
Result DecimalResult(const std::optional<Decimal>& number);

// A number as a decimal; a double keeps 15 significant digits.
absl::StatusOr<Decimal> NumericOf(const Value& number);
// Keeps as many of the places written as fit.
std::optional<Decimal> ParseNumeric(std::string_view text);

std::string_view WithoutSpaces(std::string_view text);  // At either end.
std::string AsciiLower(std::string_view text);

}  // namespace freshet::expr
