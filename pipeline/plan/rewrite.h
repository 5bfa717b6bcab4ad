// Rules that make a plan cheaper. None changes a view's content; the errors may differ.
// Each runs once over the tree, from the leaves up, so rewriting always ends.
#pragma once

#include "pipeline/plan/plan.h"

namespace freshet::plan {

PlanPtr Rewrite(PlanPtr plan);

// Each gives what to put in place of this node, or null to leave it.
PlanPtr SelectIntoJoin(const Plan& plan);
PlanPtr FilterBelowJoin(const Plan& plan);
PlanPtr DistinctBeforeSemiJoin(const Plan& plan);
PlanPtr RankFilterToTop(const Plan& plan);
PlanPtr GatherToAggregate(const Plan& plan);
PlanPtr NearestBeforeTop(const Plan& plan);
PlanPtr FilterBelowClock(const Plan& plan);

// The first node from here down that is not a Select which rules may look through.
const Plan& BelowSelects(const Plan& plan);
// The same value, read from the input of a projection to a record. Null if that cannot be said.
ExprPtr BeforeProjection(const ExprPtr& value, const expr::Expr& record);

// It gives a boolean for every document, so it can be made anywhere and needs no repeating.
inline bool IsSafeTest(const expr::Expr& test) {
  return expr::GivesBool(test) && !expr::CanFail(test);
}

}  // namespace freshet::plan
