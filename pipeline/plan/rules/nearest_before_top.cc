// Top(1 for each f(a), by t(b) descending; Join(a.k = b.k and t(b) <= s(a)))
//   =>  the same, on a Join that pairs each a with only the b of the nearest time
//
// and likewise for <, and for >= and > with an ascending order. This is the as-of join. A pair that
// is left out would lose to a nearer one of the same a, which is in the same partition; so the
// winner stays, and the Top still breaks ties.
//
// Nothing else may drop that nearer pair. So each other test, and each value that can fail between
// the Join and the Top, must read one side only, and those of b are made before the join.

#include <algorithm>
#include <array>

#include "expr/syntax.h"
#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

// What a Top, and the projections below it, make of a joined document.
struct Ranking {
  Arrangement rows;
  std::vector<ExprPtr> fallible;

  bool Descend(const expr::Expr& record) {
    for (std::vector<ExprPtr>* values : {&rows.partition, &rows.keys, &fallible}) {
      for (ExprPtr& value : *values) value = BeforeProjection(value, record);
      if (std::ranges::count(*values, nullptr) != 0) return false;
    }
    NoteFallible(record.operands);
    return true;
  }
  void NoteFallible(const std::vector<ExprPtr>& values) {
    std::ranges::copy_if(values, std::back_inserter(fallible),
                         [](const ExprPtr& value) { return expr::CanFail(*value); });
  }
};

// Tries one of the two sides as b.
class NearestFinder {
 public:
  NearestFinder(const Plan& plan, size_t right)
      : plan_(plan), join_(*plan.As<Join>()), nearest_{.right = right} {}

  PlanPtr Find(const Ranking& ranking) {
    const auto is_of_left = [&](const ExprPtr& value) { return IsOf(kLeft, value); };
    const auto key = std::ranges::find_if_not(ranking.rows.keys, is_of_left);
    if (key == ranking.rows.keys.end() || !std::ranges::all_of(ranking.rows.partition, is_of_left))
      return nullptr;
    nearest_.looks_ahead = !ranking.rows.ordering[key - ranking.rows.keys.begin()].descending;
    for (const ExprPtr& value : ranking.fallible) {
      if (!TakeFilter(expr::MakeCall("@exists", {expr::MakeCall("@list", {value})}), false))
        return nullptr;
    }
    for (const ExprPtr& test : expr::Conjuncts(join_.test)) {
      if (!TakeFilter(test, true) && !TakeEquality(*test) && !TakeOrder(test, **key))
        return nullptr;
    }
    return nearest_.times[kLeft] == nullptr ? nullptr : Rebuilt();
  }

 private:
  enum Role : uint8_t { kLeft, kRight };

  size_t SideOf(Role role) const { return role == kRight ? nearest_.right : 1 - nearest_.right; }
  bool IsOf(Role role, const ExprPtr& value) const {
    return ReadsNoOtherSide(*value, join_, SideOf(role));
  }

  // Of a comparison between the sides: the position of b's operand.
  std::optional<size_t> RightOperandOf(const expr::Expr& call) const {
    for (size_t i = 0; call.operands.size() == 2 && i < 2; ++i) {
      if (IsOf(kRight, call.operands[i]) && IsOf(kLeft, call.operands[1 - i])) return i;
    }
    return std::nullopt;
  }

  bool TakeFilter(const ExprPtr& test, bool also_of_left) {
    const Role role = IsOf(kLeft, test) ? kLeft : kRight;
    if (!IsOf(role, test)) return false;
    if (role == kRight || also_of_left) filters_[role].push_back(WithoutAlias(test));
    return true;
  }

  bool TakeEquality(const expr::Expr& test) {
    const std::optional<size_t> right = RightOperandOf(test);
    if (!test.Calls("@eq") || !right) return false;
    nearest_.keys[kLeft].push_back(WithoutAlias(test.operands[1 - *right]));
    nearest_.keys[kRight].push_back(WithoutAlias(test.operands[*right]));
    return true;
  }

  // Only SQL's comparisons agree with the order of values; @lt reads texts as numbers.
  bool TakeOrder(const ExprPtr& test, const expr::Expr& sort_key) {
    const expr::Expr& call = test->Calls("@sqlbool") ? *test->operands[0] : *test;
    const bool less = call.Calls("@sql.<") || call.Calls("@sql.<=");
    const std::optional<size_t> right = RightOperandOf(call);
    if (nearest_.times[kLeft] != nullptr || !right ||
        !(less || call.Calls("@sql.>") || call.Calls("@sql.>=")))
      return false;
    const bool right_is_earlier = less == (*right == 0);
    if (right_is_earlier == nearest_.looks_ahead ||
        expr::Signature(*call.operands[*right]) != expr::Signature(sort_key))
      return false;
    nearest_.strict = call.Calls("@sql.<") || call.Calls("@sql.>");
    nearest_.times = {WithoutAlias(call.operands[1 - *right]), WithoutAlias(call.operands[*right])};
    return true;
  }

  PlanPtr Rebuilt() const {
    std::vector<PlanPtr> inputs = plan_.inputs;
    for (const Role role : {kLeft, kRight}) {
      PlanPtr& input = inputs[SideOf(role)];
      if (!filters_[role].empty())
        input = Make(Select{expr::MakeAnd(filters_[role])}, {input}, plan_.origin);
    }
    Join join = join_;
    join.nearest = nearest_;
    return Make(std::move(join), std::move(inputs), plan_.origin);
  }

  const Plan& plan_;
  const Join& join_;
  Join::Nearest nearest_;
  std::array<std::vector<ExprPtr>, 2> filters_;  // By role.
};

// Null if the projections lead to no such join.
PlanPtr WithNearest(const Plan& plan, Ranking ranking) {
  if (const auto* project = plan.As<Project>()) {
    if (plan.IsVolatile() || !project->document->IsRecord() || !ranking.Descend(*project->document))
      return nullptr;
    const PlanPtr input = WithNearest(*plan.inputs[0], std::move(ranking));
    return input == nullptr ? nullptr : Make(plan.node, {input}, plan.origin);
  }
  const auto* join = plan.As<Join>();
  if (join == nullptr || join->sides.size() != 2 || join->sides[0].soft_test != nullptr ||
      join->sides[1].soft_test != nullptr)
    return nullptr;
  const PlanPtr found = NearestFinder(plan, 1).Find(ranking);
  return found != nullptr ? found : NearestFinder(plan, 0).Find(ranking);
}

}  // namespace

PlanPtr NearestBeforeTop(const Plan& plan) {
  const auto* top = plan.As<Top>();
  if (top == nullptr || top->skip != 0 || top->last != 1) return nullptr;
  Ranking ranking{top->rows};
  ranking.NoteFallible(top->rows.keys);
  const PlanPtr input = WithNearest(*plan.inputs[0], std::move(ranking));
  return input == nullptr ? nullptr : Make(plan.node, {input}, plan.origin);
}

}  // namespace freshet::plan
