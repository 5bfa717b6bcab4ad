// Relations to the logical plan, which has no correlated subqueries.
//
// A subquery that reads an outer row is run once for all of them, as in Neumann and Kemper's
// "Unnesting Arbitrary Queries". Its *domain*, the distinct outer values that it reads, is joined
// in at its leaves; each row then carries its *binding*, the values that it is for; groups and
// partitions are split by binding; and the result is joined back on it. Where a filter equates each
// outer value with an inner one, those stand in as the binding, and no domain is needed;
// unless the subquery could fail on rows that no outer one asks for.
#pragma once

#include <string>
#include <vector>

#include "pipeline/spec/spec.h"
#include "pipeline/sql/relation.h"

namespace freshet::sql {

// A view of one `document` for each row. It comes last, after a part of it for each piece of the
// plan that is read twice.
absl::StatusOr<std::vector<ViewSpec>> PlanView(const std::string& name, RelationPtr relation,
                                               ExprPtr document, const plan::Origin& origin);

}  // namespace freshet::sql
