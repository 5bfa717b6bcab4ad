// Three-valued logic, comparisons, and the choices among values.

#include <algorithm>
#include <functional>

#include "dbsp/value/compare.h"
#include "expr/functions/coerce.h"
#include "expr/functions/sql/sql_function.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

// Stops at the first operand that is `decisive`. If there is none, a null makes the result null.
auto UntilDecided(bool decisive) {
  return [decisive](Operands& operands) -> Result {
    Value undecided = Value::Bool(!decisive);
    for (size_t i = 0; i < operands.size(); ++i) {
      ASSIGN_OR_RETURN(Value truth, operands.Get(i));
      if (truth.is_null()) {
        undecided = kNull;
      } else if (!truth.is_bool()) {
        return operands.Own(Wanted("a boolean", truth));
      } else if (truth.as_bool() == decisive) {
        return truth;
      }
    }
    return undecided;
  };
}

Result Negation(const Arguments& args) {
  if (!args[0].is_bool()) return Wanted("a boolean", args[0]);
  return Value::Bool(!args[0].as_bool());
}

// JSON has no times, so text beside a time is read as one.
absl::StatusOr<int> SqlOrder(const Value& a, const Value& b) {
  if (a.type() == b.type() || (a.is_number() && b.is_number())) return Compare(a, b);
  if (a.is_time() || b.is_time()) return CompareTimes(a, b);
  return Invalid("cannot compare ", TypeName(a.type()), " ", Excerpt(a), " with ",
                 TypeName(b.type()), " ", Excerpt(b), "; cast one of them");
}

Function SqlOrdering(std::string_view name, auto holds) {
  return StrictFunction(name, {SqlType::kAny, SqlType::kAny}, SqlType::kBool,
                        [holds](const Arguments& args) -> Result {
                          ASSIGN_OR_RETURN(const int order, SqlOrder(args[0], args[1]));
                          return Value::Bool(holds(order, 0));
                        });
}

Function SqlEquality(std::string_view name, bool wanted) {
  return SqlFunction(
      name, 2, 2, {SqlType::kAny}, SqlType::kBool,
      [wanted](const Arguments& args) { return Value::Bool(Equal(args[0], args[1]) == wanted); },
      Function::kStrict | Function::kSafe);
}

Result FirstNotNull(Operands& operands) {
  for (size_t i = 0; i < operands.size(); ++i) {
    ASSIGN_OR_RETURN(Value value, operands.Get(i));
    if (!value.is_null()) return value;
  }
  return Value();
}

// `sign` is that of the comparison by which a value beats the best so far.
auto BestNotNull(int sign) {
  return [sign](const Arguments& args) -> Result {
    Value best;
    for (const Value& value : args) {
      if (value.is_null()) continue;
      ASSIGN_OR_RETURN(const int order, best.is_null() ? sign : SqlOrder(value, best));
      if (order * sign > 0) best = value;
    }
    return best;
  };
}

}  // namespace

std::vector<Function> SqlLogicFunctions() {
  using F = Function;
  using enum SqlType;
  return {
      F::Lazy("@sql.and", 1, F::kAny, UntilDecided(false), F::kSafeOnTruths).Giving(kBool),
      F::Lazy("@sql.or", 1, F::kAny, UntilDecided(true), F::kSafeOnTruths).Giving(kBool),
      SqlFunction("not", 1, 1, {kBool}, kBool, Negation, F::kStrict | F::kSafeOnTruths),
      SqlEquality("=", true),
      SqlEquality("<>", false),
      SqlOrdering("<", std::less()),
      SqlOrdering("<=", std::less_equal()),
      SqlOrdering(">", std::greater()),
      SqlOrdering(">=", std::greater_equal()),
      F::Lazy("@sql.coalesce", 1, F::kAny, FirstNotNull, F::kSafe),
      SqlFunction("greatest", 1, F::kAny, {kAny}, kLikeFirst, BestNotNull(1)),
      SqlFunction("least", 1, F::kAny, {kAny}, kLikeFirst, BestNotNull(-1)),
  };
}

}  // namespace freshet::expr
