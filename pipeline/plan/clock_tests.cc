#include "pipeline/plan/clock_tests.h"

#include <algorithm>

#include "expr/functions/clock.h"
#include "pipeline/plan/loop.h"
#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

bool IsClockTest(const ExprPtr& expr) { return expr != nullptr && expr::ReadsClock(*expr); }

// Whether a node reads the clock in something other than a test.
struct MisusesClock {
  static bool In(const Arrangement& rows) {
    return std::ranges::any_of(rows.partition, IsClockTest) ||
           std::ranges::any_of(rows.keys, IsClockTest);
  }

  bool operator()(const Project& project) const { return IsClockTest(project.document); }
  bool operator()(const Gather& gather) const { return IsClockTest(gather.key); }
  bool operator()(const Transform& transform) const { return IsClockTest(transform.argument); }
  bool operator()(const Top& top) const { return In(top.rows); }
  bool operator()(const Window& window) const {
    return In(window.rows) ||
           std::ranges::any_of(window.columns, IsClockTest, &Window::Column::argument);
  }
  bool operator()(const Group& group) const {
    return std::ranges::any_of(group.by,
                               [](const auto& part) { return IsClockTest(part.second); }) ||
           std::ranges::any_of(group.aggregates, IsClockTest, &Group::Aggregate::argument);
  }
  bool operator()(const auto& /*other*/) const { return false; }
};

// Takes the tests of the clock out of a conjunction.
std::vector<ExprPtr> TakeClockTests(ExprPtr& whole) {
  if (!IsClockTest(whole)) return {};
  std::vector<ExprPtr> others = expr::Conjuncts(whole);
  std::vector<ExprPtr> taken;
  std::ranges::copy_if(others, std::back_inserter(taken), IsClockTest);
  std::erase_if(others, IsClockTest);
  whole = expr::MakeAnd(std::move(others));
  return taken;
}

// The one hard side that a test reads, of a join at or below this node with only filters between.
std::optional<size_t> SideBelow(const Plan& plan, const expr::Expr& test) {
  const Plan& below = BelowSelects(plan);
  if (below.As<ClockSelect>() != nullptr) return SideBelow(*below.inputs[0], test);
  const auto* join = below.As<Join>();
  for (size_t side = 0; join != nullptr && side < join->sides.size(); ++side) {
    if (join->sides[side].soft_test == nullptr && SidesRead(test, *join) == Only(side)) return side;
  }
  return std::nullopt;
}

absl::StatusOr<PlanPtr> WithClockTest(const PlanPtr& plan, const ExprPtr& test,
                                      const Origin& origin) {
  if (const std::optional<size_t> side = SideBelow(*plan, *test)) {
    std::vector<PlanPtr> inputs = plan->inputs;
    const bool is_join = plan->As<Join>() != nullptr;
    PlanPtr& input = inputs[is_join ? *side : 0];
    ASSIGN_OR_RETURN(input, WithClockTest(input, is_join ? WithoutAlias(test) : test, origin));
    return Make(plan->node, std::move(inputs), plan->origin);
  }
  if (ReadsLoop(*plan)) {
    return Invalid(origin.place.ToString(),
                   ": a recursion cannot compare its own rows with the clock; filter what they are "
                   "joined to, or its result");
  }
  const auto* earlier = plan->As<ClockSelect>();
  absl::StatusOr<ClockSelect> select =
      ClockSelectOf(earlier == nullptr ? test : expr::MakeAnd({earlier->test, test}));
  if (!select.ok()) return Invalid(origin.place.ToString(), ": ", MessageOf(select.status()));
  return Make(*std::move(select), {earlier == nullptr ? plan : plan->inputs[0]}, origin);
}

// A document must pass every part, so their order decides only which errors are seen. A part that
// can fail stays behind the tests of the clock that were written before it.
absl::StatusOr<PlanPtr> SplitSelect(const Select& select, PlanPtr input, const Origin& origin) {
  std::vector<ExprPtr> before;
  std::vector<ExprPtr> of_clock;
  std::vector<ExprPtr> after;
  for (const ExprPtr& test : expr::Conjuncts(select.test)) {
    if (IsClockTest(test)) {
      of_clock.push_back(test);
    } else {
      const bool waits = !of_clock.empty() && !IsSafeTest(*test) && !expr::IsVolatile(*test);
      (waits ? after : before).push_back(test);
    }
  }
  if (!before.empty()) input = Make(Select{expr::MakeAnd(before), select.lenient}, {input}, origin);
  if (select.lenient) return input;  // Its original makes the rest.
  for (const ExprPtr& test : of_clock) {
    ASSIGN_OR_RETURN(input, WithClockTest(input, test, origin));
  }
  return after.empty() ? input : Make(Select{expr::MakeAnd(after)}, {input}, origin);
}

absl::StatusOr<PlanPtr> SplitJoin(Join join, std::vector<PlanPtr> inputs, const Origin& origin) {
  std::erase_if(join.hints, IsClockTest);
  for (size_t side = 0; side < inputs.size(); ++side) {
    for (const ExprPtr& test : TakeClockTests(join.sides[side].soft_test)) {
      if (!ReadsNoOtherSide(*test, join, side)) {
        return Invalid(origin.place.ToString(),
                       ": in an outer, semi or anti join, a test of the clock can read only the "
                       "side that may have no match; filter the other side before the join");
      }
      ASSIGN_OR_RETURN(inputs[side], WithClockTest(inputs[side], WithoutAlias(test), origin));
    }
  }
  const std::vector<ExprPtr> tests = TakeClockTests(join.test);
  PlanPtr joined = Make(std::move(join), std::move(inputs), origin);
  for (const ExprPtr& test : tests) {
    ASSIGN_OR_RETURN(joined, WithClockTest(joined, test, origin));
  }
  return joined;
}

}  // namespace

absl::StatusOr<PlanPtr> SeparateClockTests(const PlanPtr& plan) {
  if (std::visit(MisusesClock(), plan->node)) {
    return Invalid(
        plan->origin.place.ToString(), ": ", plan->origin.op,
        " cannot use the clock, since every row would change whenever it moves; a view "
        "may compare with it only in a filter or a join's test",
        plan->origin.op.starts_with('@') ? ". @now is when a document was first seen" : "");
  }
  std::vector<PlanPtr> inputs = plan->inputs;
  for (PlanPtr& input : inputs) {
    ASSIGN_OR_RETURN(input, SeparateClockTests(input));
  }
  if (const auto* join = plan->As<Join>()) return SplitJoin(*join, std::move(inputs), plan->origin);
  if (const auto* select = plan->As<Select>(); select != nullptr && IsClockTest(select->test))
    return SplitSelect(*select, inputs[0], plan->origin);
  return inputs == plan->inputs ? plan : Make(plan->node, std::move(inputs), plan->origin);
}

}  // namespace freshet::plan
