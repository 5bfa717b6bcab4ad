// Expressions with what is known of their types, and PostgreSQL's rules for putting them together.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "expr/functions/function.h"
#include "pipeline/sql/relation.h"

namespace freshet::sql {

using expr::SqlType;

struct Typed {
  ExprPtr value;
  SqlType type = SqlType::kAny;
  SqlType element = SqlType::kAny;  // Of an array.
  bool quoted = false;              // Text in quotes, whose use decides its type.

  static Typed Of(Value constant, SqlType type = SqlType::kAny) {
    return {expr::MakeLiteral(std::move(constant)), type};
  }
  bool is_constant() const { return value->kind == expr::Expr::kLiteral; }
  const Value& constant() const { return value->literal; }  // Null if it is none.
  Typed At(ExprPtr other) const { return {std::move(other), type, element, quoted}; }
};

std::vector<ExprPtr> ValuesOf(std::span<const Typed> list);

// A call on constants becomes its result. One that fails stays, as a CASE may guard it.
ExprPtr Folded(const ExprPtr& call);
// The same, but the failure is given.
absl::StatusOr<ExprPtr> FoldedOrFailure(ExprPtr call);
// Of the function that SQL knows by this name.
ExprPtr SqlCall(std::string_view name, std::vector<ExprPtr> operands);

// Reads a quoted literal as this type. Anything else stays as it is.
absl::StatusOr<Typed> ReadAs(Typed literal, SqlType type, SqlType element = SqlType::kAny);
// What a quoted literal may be beside a value of unknown type, other than text.
std::vector<Value> OtherReadings(const Typed& literal, const Typed& other);
// The literal as that one of those which is of the value's kind.
ExprPtr ReadLike(const Typed& literal, const Typed& other);
// Brings values that stand in one another's place to one type, as in CASE and UNION.
absl::StatusOr<Typed> Unify(std::span<Typed> values);
// Likewise the items of `joined`, which are those of `a` and `b`: each an array or one item.
absl::StatusOr<Typed> JoinedArray(ExprPtr joined, const Typed& a, const Typed& b);
absl::StatusOr<Typed> CallFunction(const expr::Function& function, std::vector<Typed> arguments);
// Any operator but a comparison. It has one operand or two.
absl::StatusOr<Typed> CallOperator(const std::string& name, std::vector<Typed> operands);
// As a cast gives it: an array in braces, and a JSON string with its quotes.
ExprPtr AsText(const Typed& value);
// `[body(item) for item in list]`, or null for a null list.
ExprPtr ForEachItem(const ExprPtr& list, const ExprPtr& body);
ExprPtr CurrentItem();

}  // namespace freshet::sql
