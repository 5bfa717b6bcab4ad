// Join(p(a) and t; a, b)  =>  Join(t; Select(p, a), b)
//
// Rejected documents then stay out of the join's index. A p that can fail is copied down in its
// lenient form and also stays in the test, which reports the error only if it gets that far.
// A soft input is filtered only by its own test.

#include "pipeline/plan/rewrite.h"

namespace freshet::plan {

PlanPtr FilterBelowJoin(const Plan& plan) {
  if (plan.As<Join>() == nullptr) return nullptr;
  Join join = *plan.As<Join>();
  std::vector<PlanPtr> inputs = plan.inputs;

  for (size_t i = 0; i < inputs.size(); ++i) {
    // Says whether the test is settled below the join.
    const auto push_down = [&](const ExprPtr& test) {
      if (SidesRead(*test, join) != Only(i)) return false;
      inputs[i] = Make(Select{WithoutAlias(test), !IsSafeTest(*test)}, {inputs[i]}, plan.origin);
      return IsSafeTest(*test);
    };
    ExprPtr& whole_test = join.sides[i].soft_test != nullptr ? join.sides[i].soft_test : join.test;
    std::vector<ExprPtr> kept;
    for (const ExprPtr& test : expr::Conjuncts(whole_test)) {
      if (!push_down(test)) kept.push_back(test);
    }
    whole_test = expr::MakeAnd(kept);
    for (const ExprPtr& hint : join.hints) push_down(hint);
  }
  return Make(std::move(join), std::move(inputs), plan.origin);
}

}  // namespace freshet::plan
