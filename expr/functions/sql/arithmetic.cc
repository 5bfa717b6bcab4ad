// The arithmetic operators. Two integers give an integer, a double makes the result a double, and
// any other pair of numbers gives a decimal.

#include <cmath>

#include "dbsp/value/decimal_math.h"
#include "dbsp/value/shape.h"
#include "expr/functions/sql/calendar.h"
#include "expr/functions/sql/checks.h"
#include "expr/functions/sql/output.h"

namespace freshet::expr {
namespace {

absl::Status DemandNumbers(const Value& a, const Value& b) {
  return CheckSqlType(SqlType::kDecimal, a.is_number() ? b : a);
}

absl::Status DemandDivisor(const Value& b) {
  RETURN_IF_ERROR(CheckSqlType(SqlType::kDecimal, b));
  const bool zero = b.is_double() ? b.as_double() == 0 : b.as_decimal().units == 0;
  return zero ? Invalid("division by zero") : absl::OkStatus();
}

// `exactly_zero` says whether the true result is zero.
Result UnlessUnderflow(double number, bool exactly_zero) {
  if (number == 0 && !exactly_zero) return Invalid("the result underflows a double");
  return DoubleResult(number);
}

Result AddSigned(const Value& a, const Value& b, int sign) {
  if (a.is_int() && b.is_int()) return IntResult(a.as_int() + Int128{b.as_int()} * sign);
  if (!a.is_number() || !b.is_number()) return AddSqlTimes(a, b, sign);
  if (a.is_double() || b.is_double()) return DoubleResult(a.ToDouble() + sign * b.ToDouble());
  return DecimalResult(
      decimal::Sum(a.as_decimal(), sign > 0 ? b.as_decimal() : decimal::Negated(b.as_decimal())));
}

Result Opposite(const Value& a) {
  if (a.is_double()) return Value::Double(-a.as_double());
  if (a.type() == Type::kInterval) return AddSqlTimes(Value::Of(Interval()), a, -1);
  if (!a.is_number()) return Wanted("a number", a);
  return AddSigned(Value::Int(0), a, -1);
}

Result WithoutIndex(const Value& list, int64_t index) {
  std::vector<Value> items(list.items().begin(), list.items().end());
  if (index < 0) index += std::ssize(items);
  if (index >= 0 && index < std::ssize(items)) items.erase(items.begin() + index);
  return Value::List(items);
}

// jsonb's `-`: an object less some fields, or a list less some texts or one place.
Result WithoutKeys(const Value& json, const Value& unwanted) {
  if (json.is_list() && unwanted.is_int()) return WithoutIndex(json, unwanted.as_int());
  const std::span<const Value> keys = KeyParts(unwanted);
  for (const Value& key : keys) {
    if (!key.is_text() && !key.is_null()) return Wanted("a key or a list of keys", unwanted);
  }
  std::vector<Value> names;
  std::vector<Value> kept;
  for (size_t i = 0; i < json.items().size(); ++i) {
    const Value& name = json.is_list() ? json[i] : json.shape().names()[i];
    const auto is_name = [&](const Value& key) { return key.is_text() && EqualInJson(key, name); };
    if (std::ranges::any_of(keys, is_name)) continue;
    names.push_back(name);
    kept.push_back(json[i]);
  }
  return json.is_list() ? Value::List(kept) : MakeObject(names, kept);
}

Result SqlPlus(const Arguments& args) {
  if (args.size() == 2) return AddSigned(args[0], args[1], 1);
  if (!args[0].is_number()) return Wanted("a number", args[0]);
  return args[0];
}

Result SqlMinus(const Arguments& args) {
  if (args.size() == 1) return Opposite(args[0]);
  if (args[0].has_items()) return WithoutKeys(args[0], args[1]);
  return AddSigned(args[0], args[1], -1);
}

Result SqlMultiply(const Arguments& args) {
  const Value& a = args[0];
  const Value& b = args[1];
  if (a.is_int() && b.is_int()) return IntResult(Int128{a.as_int()} * b.as_int());
  if (a.type() == Type::kInterval && b.is_number())
    return ScaleInterval(a.as_interval(), b.ToDouble(), false);
  if (b.type() == Type::kInterval && a.is_number())
    return ScaleInterval(b.as_interval(), a.ToDouble(), false);
  RETURN_IF_ERROR(DemandNumbers(a, b));
  if (a.is_double() || b.is_double())
    return UnlessUnderflow(a.ToDouble() * b.ToDouble(), a.ToDouble() == 0 || b.ToDouble() == 0);
  return DecimalResult(decimal::Product(a.as_decimal(), b.as_decimal()));
}

Result SqlDivide(const Arguments& args) {
  const Value& a = args[0];
  const Value& b = args[1];
  RETURN_IF_ERROR(DemandDivisor(b));
  if (a.is_int() && b.is_int())
    return b.as_int() == -1 ? Opposite(a) : Value::Int(a.as_int() / b.as_int());
  if (a.type() == Type::kInterval) return ScaleInterval(a.as_interval(), b.ToDouble(), true);
  RETURN_IF_ERROR(DemandNumbers(a, b));
  if (a.is_double() || b.is_double())
    return UnlessUnderflow(a.ToDouble() / b.ToDouble(), a.ToDouble() == 0);
  return DecimalResult(decimal::Quotient(a.as_decimal(), b.as_decimal()));
}

Result DivideAsDecimals(const Arguments& args,
                        std::optional<Decimal> (*divide)(const Decimal&, const Decimal&)) {
  ASSIGN_OR_RETURN(const Decimal a, NumericOf(args[0]));
  ASSIGN_OR_RETURN(const Decimal b, NumericOf(args[1]));
  if (b.units == 0) return Invalid("division by zero");
  return DecimalResult(divide(a, b));
}

// PostgreSQL has none for doubles; but JSON's fractions are doubles, so these go through decimals.
Result SqlModulo(const Arguments& args) {
  const Value& a = args[0];
  const Value& b = args[1];
  if (a.is_int() && b.is_int() && b.as_int() != 0)
    return Value::Int(b.as_int() == -1 ? 0 : a.as_int() % b.as_int());
  ASSIGN_OR_RETURN(Value rest, DivideAsDecimals(args, decimal::Remainder));
  return a.is_double() || b.is_double() ? Value::Double(rest.ToDouble()) : rest;
}

Result SqlPower(const Arguments& args) {
  const Value& a = args[0];
  const Value& b = args[1];
  const double base = a.ToDouble();
  const double exponent = b.ToDouble();
  if (base == 0 && exponent < 0) return Invalid("zero has no negative power");
  const bool exact = !a.is_double() && !b.is_double() && !(a.is_int() && b.is_int());
  if (exact && b.as_decimal().AsWhole() && std::abs(exponent) <= decimal::kMostExponent)
    return DecimalResult(decimal::Power(a.as_decimal(), static_cast<int>(exponent)));
  if (base < 0 && exponent != std::trunc(exponent))
    return Invalid("a negative number has no fractional power");
  return UnlessUnderflow(std::pow(base, exponent), base == 0);
}

Result SqlAbs(const Arguments& args) {
  return std::signbit(args[0].ToDouble()) ? Opposite(args[0]) : args[0];
}

}  // namespace

std::vector<Function> SqlArithmeticFunctions() {
  using enum SqlType;
  return {
      StrictFunction("+", {kAny, kAny}, kAny, SqlPlus, 1),
      StrictFunction("-", {kAny, kAny}, kAny, SqlMinus, 1),
      StrictFunction("*", {kAny, kAny}, kAny, SqlMultiply),
      StrictFunction("/", {kAny, kAny}, kAny, SqlDivide),
      CheckedFunction("%", {kDecimal, kDecimal}, kAny, SqlModulo),
      CheckedFunction("mod", {kDecimal, kDecimal}, kAny, SqlModulo),
      CheckedFunction(
          "div", {kDecimal, kDecimal}, kDecimal,
          [](const Arguments& args) { return DivideAsDecimals(args, decimal::WholeQuotient); }),
      CheckedFunction("^", {kDouble, kDouble}, kAny, SqlPower),
      CheckedFunction("power", {kDouble, kDouble}, kAny, SqlPower),
      CheckedFunction("pow", {kDouble, kDouble}, kAny, SqlPower),
      CheckedFunction("abs", {kDouble}, kLikeFirst, SqlAbs),
  };
}

}  // namespace freshet::expr
