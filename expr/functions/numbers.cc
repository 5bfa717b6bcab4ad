// Arithmetic. Two integers give an integer, a double makes the result a double, and any other
// pair gives an exact decimal. Overflow is an error.

#include <cmath>

#include "dbsp/value/compare.h"
#include "dbsp/value/exact_sum.h"
#include "dbsp/value/hash.h"
#include "expr/functions/coerce.h"
#include "expr/functions/function.h"

namespace freshet::expr {
namespace {

absl::Status Overflow() { return Invalid("the result overflows"); }

Result Finite(double number) {
  if (!std::isfinite(number)) return Overflow();
  return Value::Double(number);
}

Result TotalOf(const ExactSum& sum) {
  std::optional<Value> total = sum.Total();
  if (!total) return Overflow();
  return *std::move(total);
}

auto AddTimes(int sign) {
  return [sign](const Arguments& args) -> Result {
    ASSIGN_OR_RETURN(const Value a, ToNumber(args[0]));
    ASSIGN_OR_RETURN(const Value b, ToNumber(args[1]));
    if (a.is_double() || b.is_double()) return Finite(a.ToDouble() + sign * b.ToDouble());
    ExactSum sum;
    sum.Add(a, 1);
    sum.Add(b, sign);
    return TotalOf(sum);
  };
}

Result Product(const Value& first, const Value& second) {
  ASSIGN_OR_RETURN(const Value a, ToNumber(first));
  ASSIGN_OR_RETURN(const Value b, ToNumber(second));
  if (a.is_double() || b.is_double()) return Finite(a.ToDouble() * b.ToDouble());
  if (a.is_int() && b.is_int()) {
    int64_t product = 0;
    if (__builtin_mul_overflow(a.as_int(), b.as_int(), &product)) return Overflow();
    return Value::Int(product);
  }
  const std::optional<Decimal> product = a.as_decimal().Times(b.as_decimal());
  if (!product) return Overflow();
  return Value::Of(*product);
}

Result Divide(const Arguments& args) {
  ASSIGN_OR_RETURN(const Value a, ToDouble(args[0]));
  ASSIGN_OR_RETURN(const Value b, ToDouble(args[1]));
  if (b.as_double() == 0) return Invalid("division by zero");
  return Finite(a.as_double() / b.as_double());
}

Result Remainder(const Arguments& args) {
  ASSIGN_OR_RETURN(const int64_t a, ToInt(args[0]));
  ASSIGN_OR_RETURN(const int64_t b, ToInt(args[1]));
  if (b == 0) return Invalid("division by zero");
  return Value::Int(b == -1 ? 0 : a % b);  // The least integer % -1 would trap.
}

auto OnDouble(double (*operation)(double)) {
  return [operation](const Arguments& args) -> Result {
    ASSIGN_OR_RETURN(const Value number, ToDouble(args[0]));
    return Value::Double(operation(number.as_double()));
  };
}

Result SumOf(const Arguments& args) {
  ExactSum sum;
  for (const Value& item : args) {
    ASSIGN_OR_RETURN(const Value number, ToNumber(item));
    sum.Add(number, 1);
  }
  return TotalOf(sum);
}

// `sign` is that of the comparison by which an item beats the best so far.
auto Extreme(Result (*coerce)(const Value&), int sign) {
  return [coerce, sign](const Arguments& args) -> Result {
    Value best;
    for (const Value& item : args) {
      ASSIGN_OR_RETURN(Value candidate, coerce(item));
      if (best.is_null() || Compare(candidate, best) * sign > 0) best = std::move(candidate);
    }
    return best;
  };
}

Result Random(const Arguments& args) {
  ASSIGN_OR_RETURN(const int64_t low, ToInt(args[0]));
  ASSIGN_OR_RETURN(const int64_t high, ToInt(args[1]));
  if (low >= high) return Invalid("there is no integer from ", low, " to below ", high);
  uint64_t& entropy = args.evaluation.context.entropy;
  entropy = Mix(entropy, 1);
  const auto width = static_cast<Uint128>(Int128{high} - low);
  return Value::Int(static_cast<int64_t>(low + static_cast<Int128>(entropy * width >> 64)));
}

}  // namespace

std::vector<Function> NumberFunctions() {
  using F = Function;
  return {
      F::Eager("@add", 2, 2, AddTimes(1)),
      F::Eager("@sub", 2, 2, AddTimes(-1)),
      F::Eager("@mul", 2, 2, [](const Arguments& args) { return Product(args[0], args[1]); }),
      F::Eager("@div", 2, 2, Divide),
      F::Eager("@mod", 2, 2, Remainder),
      F::Unary("@neg", F::kScalar,
               [](const Arguments& args) { return Product(args[0], Value::Int(-1)); }),
      F::Unary("@abs", F::kScalar, OnDouble([](double x) { return std::abs(x); })),
      F::Unary("@ceil", F::kScalar, OnDouble([](double x) { return std::ceil(x); })),
      F::Unary("@floor", F::kScalar, OnDouble([](double x) { return std::floor(x); })),
      F::Eager("@sum", 0, F::kAny, SumOf),
      F::Eager("@min", 0, F::kAny, Extreme(ToNumber, -1)),
      F::Eager("@max", 0, F::kAny, Extreme(ToNumber, 1)),
      F::Eager("@lexmin", 0, F::kAny, Extreme(ToText, -1)),
      F::Eager("@lexmax", 0, F::kAny, Extreme(ToText, 1)),
      F::Eager("@rnd", 2, 2, Random, F::kVolatile),
  };
}

}  // namespace freshet::expr
