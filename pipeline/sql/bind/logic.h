// Comparisons and three-valued logic.
#pragma once

#include "pipeline/sql/bind/typed.h"

namespace freshet::sql {

bool IsComparison(std::string_view name);
std::string OppositeOf(std::string_view comparison);  // `>=` for `<`.

// Converts the two so that they can be compared by value.
absl::Status MakeComparable(Typed& a, Typed& b);
absl::StatusOr<Typed> Comparison(std::string_view name, Typed a, Typed b);
// Of two rows, part by part from the left.
absl::StatusOr<Typed> RowComparison(std::string_view name, std::span<const Typed> a,
                                    std::span<const Typed> b);
absl::StatusOr<Typed> NotDistinct(Typed a, Typed b);
absl::StatusOr<Typed> InList(const Typed& value, std::span<const Typed> list);
// `value NAME ANY (array)`, for any operator that gives a boolean.
absl::StatusOr<Typed> AnyItem(const std::string& name, const Typed& value, const Typed& array);

// Refuses what is known not to be a boolean.
absl::StatusOr<Typed> AsCondition(const Typed& value);
Typed Connect(std::string_view and_or, std::span<const Typed> conditions);
Typed Not(const Typed& condition);
Typed IsNull(const ExprPtr& value);
// `value`, or null unless the condition is true.
ExprPtr OnlyIf(const ExprPtr& condition, const ExprPtr& value);

// A two-valued test that passes where the condition is true, in the forms that the planner finds
// join keys in.
ExprPtr Holds(const ExprPtr& condition);

}  // namespace freshet::sql
