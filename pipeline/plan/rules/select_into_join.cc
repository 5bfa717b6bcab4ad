// Select(p and q, Join(t))  =>  Select(q, Join(t and p, with the hint q))
//
// where p cannot fail and q can. Both may then become join keys or early filters, and q's errors
// still name the @select. Only tests of hard inputs go: one of a soft input also judges the nulls.

#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

PlanPtr WithJoin(const Plan& plan, Join join) {
  Plan copy = plan;
  if (plan.As<Join>() != nullptr) {
    copy.node = std::move(join);
  } else {
    copy.inputs[0] = WithJoin(*plan.inputs[0], std::move(join));
  }
  return std::make_shared<const Plan>(std::move(copy));
}

bool ReadsOnlyHardSides(const expr::Expr& test, const Join& join) {
  const std::optional<Sides> read = SidesRead(test, join);
  if (!read) return false;
  for (size_t i = 0; i < join.sides.size(); ++i) {
    if ((*read & Only(i)) != 0 && join.sides[i].soft_test != nullptr) return false;
  }
  return true;
}

}  // namespace

PlanPtr SelectIntoJoin(const Plan& plan) {
  const auto* select = plan.As<Select>();
  const auto* below = BelowSelects(plan).As<Join>();
  if (select == nullptr || below == nullptr) return nullptr;

  Join join = *below;
  std::vector<ExprPtr> moved = expr::Conjuncts(join.test);
  std::vector<ExprPtr> kept;
  for (const ExprPtr& test : expr::Conjuncts(select->test)) {
    const bool goes = ReadsOnlyHardSides(*test, join);
    (goes && IsSafeTest(*test) ? moved : kept).push_back(test);
    if (goes && !IsSafeTest(*test)) join.hints.push_back(test);
  }
  join.test = expr::MakeAnd(moved);
  PlanPtr input = WithJoin(*plan.inputs[0], std::move(join));
  return kept.empty() ? input
                      : Make(Select{expr::MakeAnd(kept), select->lenient}, {input}, plan.origin);
}

}  // namespace freshet::plan
