// Join(f(a) = g(b); a, semi or anti b)  =>  Join(f(a) = key; a, Group(by key: g; b))
//
// Such a join asks only whether a key is there. With each key once, a change meets one partner
// however many documents share the key. It holds where nothing but equalities reads the input.

#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

// The test of one side, as it reads the keys that it adds to `group`; null if there is none.
ExprPtr TestOfKeys(const Join& join, size_t side, Group& group) {
  const Sides own = Only(side);
  const auto reads = [&](const ExprPtr& expr) {
    return SidesRead(*expr, join).value_or(~Sides{0});
  };
  std::vector<ExprPtr> tests = expr::Conjuncts(join.sides[side].soft_test);
  for (ExprPtr& test : tests) {
    if ((reads(test) & own) == 0) continue;
    if (!test->Calls("@eq")) return nullptr;
    std::vector<ExprPtr> operands = test->operands;
    if (reads(operands[0]) == own) std::swap(operands[0], operands[1]);
    if ((reads(operands[0]) & own) != 0 || reads(operands[1]) != own) return nullptr;
    const std::string name = Cat("key", group.by.size());
    group.by.emplace_back(name, WithoutAlias(operands[1]));
    test = expr::MakeCall("@eq",
                          {operands[0], UnderField(join.sides[side].alias, expr::MakeField(name))});
  }
  return group.by.empty() ? nullptr : expr::MakeAnd(tests);
}

}  // namespace

PlanPtr DistinctBeforeSemiJoin(const Plan& plan) {
  if (plan.As<Join>() == nullptr) return nullptr;
  Join join = *plan.As<Join>();
  std::vector<PlanPtr> inputs = plan.inputs;
  for (size_t side = 0; side < inputs.size(); ++side) {
    if (join.sides[side].keeps == Join::kAll || inputs[side]->As<Group>() != nullptr) continue;
    Group group;
    if (ExprPtr test = TestOfKeys(join, side, group)) {
      join.sides[side].soft_test = std::move(test);
      inputs[side] = Make(std::move(group), {inputs[side]}, plan.origin);
    }
  }
  return Make(std::move(join), std::move(inputs), plan.origin);
}

}  // namespace freshet::plan
