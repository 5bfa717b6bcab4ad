// Lowers the nodes that go by time: filters on the clock, and as-of joins.

#include "dbsp/clock.h"
#include "dbsp/operators/as_of_join.h"
#include "dbsp/operators/clock_filter.h"
#include "expr/compile.h"
#include "expr/interpret.h"
#include "expr/syntax.h"
#include "pipeline/lower/builder.h"
#include "pipeline/lower/row_functions.h"

namespace freshet::lower {

Flow Builder::Lower(const plan::ClockSelect& select, const plan::Plan& plan) {
  const Flow input = Build(*plan.inputs[0]);
  dbsp::ClockTest test{TestFunction({}, select.test), {}, SiteOf(plan.origin, input.identity)};
  std::vector<std::string> details = {Cat("select ", expr::ToString(*select.test))};
  for (const auto& [value, bound, floor] : select.comparisons) {
    dbsp::Context at_first{.clock = dbsp::kFirstClock};
    const bool of_instants = expr::Interpret(*bound, kNull, at_first)->is_time();
    test.comparisons.push_back({OnClockScale(value, of_instants), OnClockScale(bound, of_instants),
                                OnClockScale(floor, of_instants)});
    details.push_back(Cat("waits by ", expr::ToString(*value)));
  }
  const dbsp::KeyByPtr keyed = KeyBy(input, nullptr, "$", plan.origin);
  const auto filter =
      Add<dbsp::ClockFilter>("clock filter", std::move(details), keyed, std::move(test));
  blueprint_.clock_filters().push_back(filter);
  Flow flow = Flow::From(filter, input.identity);
  flow.unique = input.unique;
  return flow;
}

Flow Builder::LowerAsOf(const plan::Join& join, const plan::Join::Nearest& nearest,
                        const plan::Plan& plan) {
  std::vector<dbsp::KeyByPtr> sides;
  Identity identity;
  for (const size_t role : {0, 1}) {
    const size_t side = role == 1 ? nearest.right : 1 - nearest.right;
    const Flow input = Build(*plan.inputs[side]);
    for (const ExprPtr& part : input.identity)
      identity.push_back(plan::UnderField(join.sides[side].alias, part));
    const std::vector<ExprPtr>& key = nearest.keys[role];
    const ExprPtr timed_row = expr::MakeCall("@list", {nearest.times[role], expr::MakePath({})});
    sides.push_back(KeyBy(input, JoinKey(key), KeyText(key), plan.origin, dbsp::Keying::kUnlessNull,
                          expr::Compile(timed_row)));
  }
  dbsp::Pairing pairing{
      Shape::Fixed(std::vector{Value::Text(join.sides[0].alias), Value::Text(join.sides[1].alias)}),
      {dbsp::Pairing::kLeftRow, dbsp::Pairing::kLeftRow},
      TestFunction({}, join.test),
      SiteOf(plan.origin, identity)};
  pairing.sources[nearest.right] = dbsp::Pairing::kRightRow;
  const std::string note =
      Cat("adds ", join.sides[nearest.right].alias, " with the ",
          nearest.looks_ahead ? "earliest " : "latest ", expr::ToString(*nearest.times[1]));
  return Flow::From(
      Add<dbsp::AsOfJoin>(
          "as-of join", {note, Cat("test ", expr::ToString(*join.test))}, sides[0], sides[1],
          dbsp::AsOfJoin::Settings{nearest.looks_ahead, nearest.strict, std::move(pairing)}),
      identity);
}

}  // namespace freshet::lower
