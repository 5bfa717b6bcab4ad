// Functions of numbers. Where PostgreSQL has one for doubles and one for decimals, an integer
// counts as a double.

#include <cmath>
#include <numbers>

#include "dbsp/value/compare.h"
#include "dbsp/value/decimal_math.h"
#include "expr/functions/sql/checks.h"

namespace freshet::expr {
namespace {

using decimal::Rounding;
using RealFunction = double (*)(double);

constexpr double kRadiansPerDegree = std::numbers::pi / 180;

Function RoundingFunction(std::string_view name, Rounding rounding, RealFunction on_double,
                          bool takes_places) {
  const auto body = [=](const Arguments& args) -> Result {
    if (args.size() == 1 && args[0].type() != Type::kDecimal)
      return Value::Double(on_double(args[0].ToDouble()));
    ASSIGN_OR_RETURN(const Decimal number, NumericOf(args[0]));
    return DecimalResult(
        decimal::Rounded(number, args.size() == 2 ? args[1].as_int() : 0, rounding));
  };
  if (!takes_places) return CheckedFunction(name, {SqlType::kDouble}, SqlType::kAny, body);
  return CheckedFunction(name, {SqlType::kDecimal, SqlType::kInt}, SqlType::kAny, body, 1);
}

Function OfReal(std::string_view name, RealFunction apply) {
  return CheckedFunction(
      name, {SqlType::kDouble}, SqlType::kDouble,
      [apply](const Arguments& args) { return DoubleResult(apply(args[0].ToDouble())); });
}

Result SignOfNumber(const Arguments& args) {
  const int sign = Sign(args[0].ToDouble(), 0.0);
  return args[0].type() == Type::kDecimal ? Value::Of(Decimal{sign, 0}) : Value::Double(sign);
}

Result RootOfNumber(const Arguments& args) {
  if (args[0].ToDouble() < 0) return Invalid("a negative number has no square root");
  if (args[0].type() == Type::kDecimal)
    return DecimalResult(decimal::SquareRoot(args[0].as_decimal()));
  return Value::Double(std::sqrt(args[0].ToDouble()));
}

Result Exponential(const Arguments& args) {
  const double power = std::exp(args[0].ToDouble());
  return power == 0 ? Invalid("the result underflows a double") : DoubleResult(power);
}

// With two arguments, the first is the base.
auto Logarithm(RealFunction of_one) {
  return [of_one](const Arguments& args) -> Result {
    for (const Value& number : args) {
      if (number.ToDouble() <= 0) return Wanted("a number above zero", number);
    }
    const double first = args[0].ToDouble();
    if (args.size() == 1) return Value::Double(of_one(first));
    if (first == 1) return Invalid("division by zero");
    const auto wide_log = [](long double x) { return std::log(x); };
    return Value::Double(static_cast<double>(wide_log(args[1].ToDouble()) / wide_log(first)));
  };
}

Result CommonDivisor(const Arguments& args) {
  ASSIGN_OR_RETURN(Decimal a, NumericOf(args[0]));
  ASSIGN_OR_RETURN(Decimal b, NumericOf(args[1]));
  const int scale = std::max(a.scale, b.scale);
  while (b.units != 0) a = std::exchange(b, decimal::Remainder(a, b).value_or(Decimal()));
  if (a.units < 0) a = decimal::Negated(a);
  if (args[0].is_int() && args[1].is_int()) return IntResult(a.units);
  return DecimalResult(decimal::Rounded(a, scale));
}

// How many whole buckets lie between the first bound and the number.
absl::StatusOr<int64_t> BucketsBefore(const Arguments& args) {
  const auto is_decimal = [](const Value& value) { return value.type() == Type::kDecimal; };
  if (std::ranges::any_of(args, &Value::is_double) || std::ranges::none_of(args, is_decimal)) {
    const double from = args[1].ToDouble();
    const double buckets =
        args[3].ToDouble() * (args[0].ToDouble() - from) / (args[2].ToDouble() - from);
    if (!std::isfinite(buckets)) return OutOfRange("the bucket");
    return static_cast<int64_t>(buckets);
  }
  const Decimal back = decimal::Negated(args[1].as_decimal());
  const std::optional<Decimal> offset = decimal::Sum(args[0].as_decimal(), back);
  const std::optional<Decimal> width = decimal::Sum(args[2].as_decimal(), back);
  const auto scaled = offset ? decimal::Product(*offset, args[3].as_decimal()) : std::nullopt;
  const auto buckets =
      scaled && width && width->units != 0 ? decimal::WholeQuotient(*scaled, *width) : std::nullopt;
  if (!buckets) return OutOfRange("the bucket");
  return static_cast<int64_t>(buckets->units);
}

Result WidthBucket(const Arguments& args) {
  const int64_t count = args[3].as_int();
  if (count <= 0 || count > INT32_MAX) return Wanted("a count from 1 to 2147483647", args[3]);
  const int direction = Sign(Compare(args[2], args[1]), 0);
  if (direction == 0) return Invalid("the two bounds must differ");
  if (Compare(args[0], args[1]) * direction < 0) return Value::Int(0);
  if (Compare(args[0], args[2]) * direction >= 0) return Value::Int(count + 1);
  ASSIGN_OR_RETURN(const int64_t before, BucketsBefore(args));
  return Value::Int(std::min(before + 1, count));  // Doubles can round up to the last bound.
}

}  // namespace

std::vector<Function> SqlNumberFunctions() {
  using enum SqlType;
  return {
      RoundingFunction("ceil", Rounding::kUp, std::ceil, false),
      RoundingFunction("ceiling", Rounding::kUp, std::ceil, false),
      RoundingFunction("floor", Rounding::kDown, std::floor, false),
      RoundingFunction("round", Rounding::kNearest, std::rint, true),
      RoundingFunction("trunc", Rounding::kTowardZero, std::trunc, true),
      CheckedFunction("sign", {kDouble}, kAny, SignOfNumber),
      CheckedFunction("sqrt", {kDouble}, kAny, RootOfNumber),
      CheckedFunction("exp", {kDouble}, kDouble, Exponential),
      CheckedFunction("ln", {kDouble}, kDouble, Logarithm(std::log)),
      CheckedFunction("log", {kDouble, kDouble}, kDouble, Logarithm(std::log10), 1),
      CheckedFunction("log10", {kDouble}, kDouble, Logarithm(std::log10)),
      StrictFunction("pi", {}, kDouble,
                     [](const Arguments&) { return Value::Double(std::numbers::pi); }),
      OfReal("cbrt", std::cbrt),
      OfReal("degrees", [](double x) { return x / kRadiansPerDegree; }),
      OfReal("radians", [](double x) { return x * kRadiansPerDegree; }),
      OfReal("sin", std::sin),
      OfReal("cos", std::cos),
      OfReal("tan", std::tan),
      OfReal("asin", std::asin),
      OfReal("acos", std::acos),
      OfReal("atan", std::atan),
      CheckedFunction("atan2", {kDouble, kDouble}, kDouble,
                      [](const Arguments& args) {
                        return DoubleResult(std::atan2(args[0].ToDouble(), args[1].ToDouble()));
                      }),
      CheckedFunction("gcd", {kDecimal, kDecimal}, kAny, CommonDivisor),
      CheckedFunction("width_bucket", {kDouble, kDouble, kDouble, kInt}, kInt, WidthBucket),
  };
}

}  // namespace freshet::expr
