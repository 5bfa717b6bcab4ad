// The functions that a plan's nodes give to the circuit's operators.
#pragma once

#include <vector>

#include "dbsp/function.h"
#include "pipeline/plan/plan.h"

namespace freshet::lower {

using dbsp::FunctionPtr;
using expr::ExprPtr;

// Gives a boolean. It is false if one of `early` is false; their failures do not count.
FunctionPtr TestFunction(const std::vector<ExprPtr>& early, const ExprPtr& test);
FunctionPtr DocumentFunction(const ExprPtr& document);
FunctionPtr ListToUnwind(const expr::Path& path);  // Null counts as empty.
// The value as a comparison with the clock reads it: beside an instant, in microseconds, or beside
// a number. Null if it cannot be read so.
FunctionPtr OnClockScale(const ExprPtr& value, bool of_instants);

// Each gives a packed key.
FunctionPtr GroupKey(const std::vector<ExprPtr>& parts);        // Null if there are no parts.
FunctionPtr DeclaredKey(const std::vector<expr::Path>& parts);  // Fails if all parts are null.

// Null if any part is null, since null equals nothing. With no parts, one key for all rows.
FunctionPtr JoinKey(const std::vector<ExprPtr>& parts);
// The keys of one side of an @in: `parts` with `member`, or if `each` with each item of that list.
FunctionPtr MembershipKeys(const std::vector<ExprPtr>& parts, const ExprPtr& member, bool each);
FunctionPtr SelectorTerms(const ExprPtr& operand, bool is_selector);

FunctionPtr AggregateArgument(const std::string& name, dbsp::Fold fold, const ExprPtr& value);
FunctionPtr GroupArguments(const plan::Group& group);  // As a dbsp::Group takes them.
FunctionPtr ListOfResults(std::vector<FunctionPtr> items);
// Each makes a group's row from its key and its aggregates' results.
FunctionPtr GroupRow(const plan::Group& group);
FunctionPtr GatherRow(const plan::Gather& gather);  // From the least member and the list.
FunctionPtr DistinctRow();

}  // namespace freshet::lower
