// Tests, comparisons and choices.

#include <functional>

#include "dbsp/value/compare.h"
#include "expr/functions/coerce.h"
#include "expr/functions/function.h"

namespace freshet::expr {
namespace {

// Stops at the first operand that is `decisive`.
auto Until(bool decisive) {
  return [decisive](Operands& operands) -> Result {
    for (size_t i = 0; i < operands.size(); ++i) {
      ASSIGN_OR_RETURN(const bool truth, operands.Test(i));
      if (truth == decisive) return Value::Bool(decisive);
    }
    return Value::Bool(!decisive);
  };
}

Result Not(const Arguments& args) {
  if (!args[0].is_bool()) return Wanted("a boolean", args[0]);
  return Value::Bool(!args[0].as_bool());
}

Result NullIsFalse(const Arguments& args) {
  if (!args[0].is_null() && !args[0].is_bool()) return Wanted("a boolean or null", args[0]);
  return Value::Bool(args[0].is_bool() && args[0].as_bool());
}

// Test, value, test, value..., and perhaps a last value for when no test holds.
Result Choose(Operands& operands) {
  for (size_t i = 0; i < operands.size(); i += 2) {
    if (i + 1 == operands.size()) return operands.Get(i);
    ASSIGN_OR_RETURN(const bool chosen, operands.Test(i));
    if (chosen) return operands.Get(i + 1);
  }
  return Value();
}

Result DefinedOr(Operands& operands) {
  ASSIGN_OR_RETURN(Value first, operands.Get(0));
  if (first.is_null()) return operands.Get(1);
  return first;
}

Result SetField(Operands& operands) {
  ASSIGN_OR_RETURN(Value target, operands.Get(0));
  ASSIGN_OR_RETURN(const Value value, operands.Get(1));
  RETURN_IF_ERROR(operands.Own(operands.evaluation().Set(operands.call().path, target, value)));
  return target;
}

auto IsNull(bool wanted) {
  return [wanted](const Arguments& args) -> Result {
    return Value::Bool(args[0].is_null() == wanted);
  };
}

auto AreEqual(bool wanted) {
  return [wanted](const Arguments& args) -> Result {
    return Value::Bool((!args[0].is_null() && Equal(args[0], args[1])) == wanted);
  };
}

absl::StatusOr<int> Order(const Value& a, const Value& b) {
  if (a.is_time() || b.is_time()) return CompareTimes(a, b);
  const Result first = ToNumber(a);
  const Result second = ToNumber(b);
  if (first.ok() && second.ok()) return Compare(*first, *second);
  if (a.is_text() && b.is_text()) return Compare(a, b);
  return first.ok() ? second.status() : first.status();
}

auto InOrder(auto holds) {
  return [holds](const Arguments& args) -> Result {
    ASSIGN_OR_RETURN(const int order, Order(args[0], args[1]));
    return Value::Bool(holds(order, 0));
  };
}

}  // namespace

std::vector<Function> LogicFunctions() {
  using F = Function;
  constexpr int kConnective = F::kGivesBool | F::kSafeOnBools;
  constexpr int kSafeTest = F::kGivesBool | F::kSafe;
  return {
      F::Lazy("@and", 0, F::kAny, Until(false), kConnective),
      F::Lazy("@or", 0, F::kAny, Until(true), kConnective),
      F::Unary("@not", F::kScalar, Not, kConnective),
      F::Unary("@sqlbool", F::kScalar, NullIsFalse, F::kGivesBool | F::kSafeOnTruths),
      F::Lazy("@cond", 2, 3, Choose),
      F::Lazy("@switch", 2, F::kAny, Choose),
      F::Lazy("@definedOr", 2, 2, DefinedOr, F::kSafe),
      F::Lazy("@setField", 2, 2, SetField),
      F::Unary("@exists", F::kValue, IsNull(false), kSafeTest),
      F::Unary("@has", F::kValue, IsNull(false), kSafeTest),
      F::Unary("@isnil", F::kValue, IsNull(true), kSafeTest),
      F::Eager("@eq", 2, 2, AreEqual(true), kSafeTest),
      F::Eager("@neq", 2, 2, AreEqual(false), kSafeTest),
      F::Eager("@lt", 2, 2, InOrder(std::less()), F::kGivesBool),
      F::Eager("@lte", 2, 2, InOrder(std::less_equal()), F::kGivesBool),
      F::Eager("@gt", 2, 2, InOrder(std::greater()), F::kGivesBool),
      F::Eager("@gte", 2, 2, InOrder(std::greater_equal()), F::kGivesBool),
  };
}

}  // namespace freshet::expr
