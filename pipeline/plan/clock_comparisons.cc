// Takes a test apart into comparisons of a document's value with a bound that rises with the clock.

#include <algorithm>
#include <array>

#include "dbsp/clock.h"
#include "dbsp/value/shape.h"
#include "expr/functions/clock.h"
#include "expr/functions/sql/calendar.h"
#include "expr/interpret.h"
#include "pipeline/plan/clock_tests.h"

namespace freshet::plan {
namespace {

using expr::Expr;
using expr::ReadsClock;

constexpr std::string_view kHowToCompare =
    "; put the clock alone on one side of a comparison, with constants, as in "
    "at > now() - interval '1 hour' or at + ttl > now()";

// Each never falls as this operand rises, if the others are constants as RisesWith() wants them.
struct RisingCall {
  std::string_view function;
  size_t operand;
};
constexpr std::array<RisingCall, 25> kRisingCalls = {{
    {"@sql.+", 0},           {"@sql.+", 1},         {"@sql.-", 0},          {"@sql.*", 0},
    {"@sql.*", 1},           {"@sql./", 0},         {"@sql.date_trunc", 1}, {"@sql.date_bin", 1},
    {"@sql.extract", 1},     {"@sql.date_part", 1}, {"@sql.timezone", 1},   {"@sql.timestamp", 0},
    {"@sql.timestamptz", 0}, {"@sql.date", 0},      {"@sql.int4", 0},       {"@sql.int8", 0},
    {"@sql.float8", 0},      {"@sql.numeric", 0},   {"@sql.floor", 0},      {"@sql.ceil", 0},
    {"@sql.round", 0},       {"@sql.trunc", 0},     {"@timestamp", 0},      {"at_least_double", 0},
    {"at_least_decimal", 0},
}};

bool ComparesTwo(const Expr& call) {
  constexpr std::array<std::string_view, 12> kNames = {"@eq",    "@neq",    "@lt",    "@lte",
                                                       "@gt",    "@gte",    "@sql.=", "@sql.<>",
                                                       "@sql.<", "@sql.<=", "@sql.>", "@sql.>="};
  return std::ranges::any_of(kNames, [&](std::string_view name) { return call.Calls(name); });
}

bool ReadsItem(const ExprPtr& expr) {
  return expr->from_element || std::ranges::any_of(expr->operands, ReadsItem);
}

bool IsOfClockAlone(const ExprPtr& expr) {
  return expr::PathsRead(*expr).empty() && !ReadsItem(expr);
}

absl::StatusOr<Value> ValueAt(const Expr& of_clock, Timestamp clock) {
  dbsp::Context context{.clock = clock};
  return expr::Interpret(of_clock, kNull, context);
}

// So that no row pays for reading an interval's text.
ExprPtr WithConstantsFolded(const ExprPtr& test) {
  return expr::Rewrite(test, [](const Expr& node) -> ExprPtr {
    if (node.kind != Expr::kCall || ReadsClock(node) ||
        !std::ranges::all_of(node.operands, IsOfClockAlone))
      return nullptr;
    const absl::StatusOr<Value> value = ValueAt(node, {});
    return value.ok() ? expr::MakeLiteral(*value) : nullptr;
  });
}

bool RisesWith(const Expr& call, size_t operand) {
  const auto is_it = [&](const RisingCall& each) {
    return call.Calls(each.function) && each.operand == operand;
  };
  const auto is_literal = [](const ExprPtr& each) { return each->kind == Expr::kLiteral; };
  if (std::ranges::none_of(kRisingCalls, is_it) ||
      std::ranges::count_if(call.operands, is_literal) + 1 != std::ssize(call.operands))
    return false;
  const Value& other = call.operands[operand == 0 ? call.operands.size() - 1 : 0]->literal;
  if (call.Calls("@sql.*") || call.Calls("@sql./"))
    return other.is_number() && other.ToDouble() > 0;
  if (call.Calls("@sql.extract") || call.Calls("@sql.date_part"))
    return other.is_text() &&
           (EqualInAnyCase(other.as_text(), "epoch") || EqualInAnyCase(other.as_text(), "year"));
  return !call.Calls("@sql.-") || call.operands.size() == 2;
}

bool ShiftsByMonths(const Expr& call) {
  return (call.Calls("@sql.+") || call.Calls("@sql.-")) &&
         std::ranges::any_of(call.operands, [](const ExprPtr& each) {
           return expr::SqlInterval(each->literal).value_or(Interval()).months != 0;
         });
}

// A rising function that has a value at the first and the last clock has one at all between.
absl::Status CheckAtBothEnds(const Expr& bound) {
  for (const Timestamp clock : {dbsp::kFirstClock, dbsp::kLastClock}) {
    const absl::StatusOr<Value> value = ValueAt(bound, clock);
    if (!value.ok())
      return Invalid("this test would fail with the clock at ", clock.ToString(), " (",
                     MessageOf(value.status()), ")");
    if (!value->is_number() && (!value->is_time() || value->type() == Type::kInterval))
      return Invalid("this test turns the clock into ", TypeName(value->type()), kHowToCompare);
  }
  return absl::OkStatus();
}

// Several days at a month's end shift to the same day, so a shift by months rises only by days.
absl::StatusOr<ExprPtr> FloorOf(const ExprPtr& bound) {
  if (bound->Calls("@clock")) return bound;
  std::vector<ExprPtr> operands = bound->operands;
  const auto moving =
      std::ranges::find_if(operands, [](const ExprPtr& each) { return ReadsClock(*each); });
  if (!RisesWith(*bound, moving - operands.begin()))
    return Invalid("what this test makes of the clock is not known to rise with it", kHowToCompare);
  ASSIGN_OR_RETURN(*moving, FloorOf(*moving));
  RETURN_IF_ERROR(CheckAtBothEnds(*bound));
  if (ShiftsByMonths(*bound))
    *moving = expr::MakeCall("@sql.date_trunc", {expr::MakeLiteral(Value::Text("day")), *moving});
  ExprPtr floor = expr::MakeCall(*bound->function, std::move(operands));
  RETURN_IF_ERROR(CheckAtBothEnds(*floor));
  return floor;
}

// `now() - at < length` turns where `at` meets `now() - length`; and likewise `at - now()`.
std::optional<ClockSelect::Comparison> AsAgeComparison(const ExprPtr& age, const Value& length) {
  if (age->Calls("@sql.interval")) return AsAgeComparison(age->operands[0], length);
  const Value interval = expr::SqlTime(length).value_or(kNull);
  if (!age->Calls("@sql.-") || age->operands.size() != 2 || interval.type() != Type::kInterval)
    return std::nullopt;
  const bool clock_first = age->operands[0]->Calls("@clock");
  const ExprPtr& clock = age->operands[clock_first ? 0 : 1];
  const Int128 micros = interval.as_interval().Length();
  if (!clock->Calls("@clock") || micros != static_cast<int64_t>(micros)) return std::nullopt;
  const ExprPtr shift = expr::MakeLiteral(Value::Of(Interval{0, 0, static_cast<int64_t>(micros)}));
  return ClockSelect::Comparison{
      expr::MakeCall("@sql.timestamptz", {age->operands[clock_first ? 1 : 0]}),
      expr::MakeCall(clock_first ? "@sql.-" : "@sql.+", {clock, shift})};
}

absl::Status AddComparisons(const Expr& test, std::vector<ClockSelect::Comparison>& found) {
  if (test.Calls("@clock")) return Invalid("this test cannot follow the clock", kHowToCompare);
  for (size_t side = 0; ComparesTwo(test) && side < 2; ++side) {
    const ExprPtr& moving = test.operands[side];
    const ExprPtr& other = test.operands[1 - side];
    if (!ReadsClock(*moving)) continue;
    std::optional<ClockSelect::Comparison> comparison = AsAgeComparison(moving, other->literal);
    if (!comparison && IsOfClockAlone(moving)) comparison = {other, moving};
    if (!comparison || ReadsClock(*comparison->value) || ReadsItem(comparison->value)) break;
    ASSIGN_OR_RETURN(comparison->floor, FloorOf(comparison->bound));
    found.push_back(*std::move(comparison));
    return absl::OkStatus();
  }
  for (const ExprPtr& operand : test.operands) RETURN_IF_ERROR(AddComparisons(*operand, found));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ClockSelect> ClockSelectOf(const ExprPtr& test) {
  if (expr::IsVolatile(*test))
    return Invalid("one test cannot use both the clock and @now or @rnd; @project those before it");
  ClockSelect select{WithConstantsFolded(test)};
  RETURN_IF_ERROR(AddComparisons(*select.test, select.comparisons));
  return select;
}

}  // namespace freshet::plan
