// Functions that SQL is lowered to but that nobody writes. They stay out of the function table.
#pragma once

#include <string_view>
#include <vector>

#include "dbsp/ordering.h"
#include "expr/tree.h"

namespace freshet::sql {

// helpers.cc says what each does.
expr::ExprPtr CallHelper(std::string_view name, std::vector<expr::ExprPtr> operands);

// The operand that tells a helper of a list aggregate how to sort.
expr::ExprPtr OrderingLiteral(const dbsp::Ordering& ordering);
// An aggregate's result, for one that is null where there is no group.
expr::ExprPtr OrOfNoRows(dbsp::Fold fold, expr::ExprPtr result);

}  // namespace freshet::sql
