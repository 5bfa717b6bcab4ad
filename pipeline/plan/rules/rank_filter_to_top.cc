// Select(number <= k, Window(x))  =>  Select(number <= k, Window(Top(k, x)))
//
// where the window only numbers its rows or looks back. A row then depends on those before it
// alone, so the rest need no number, and a change no longer renumbers them. The Select may stand
// behind others, and behind projections that copy the number.

#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

// The field at `path` is at most `last` in every document that passes a test.
struct Ceiling {
  Path path;
  int64_t last = 0;
};

std::optional<Ceiling> CeilingOf(const expr::Expr& test) {
  if (test.Calls("@sqlbool")) return CeilingOf(*test.operands[0]);
  if (test.Calls("in_sorted") && test.operands[0]->IsPlainPath()) {
    const Value& greatest = test.operands[1]->literal.items().back();
    if (greatest.is_int() && greatest.as_int() > 0)
      return Ceiling{test.operands[0]->path, greatest.as_int()};
  }
  for (const size_t side : {0, 1}) {
    const bool below = test.Calls(side == 0 ? "@sql.<" : "@sql.>");
    if (!below && !test.Calls(side == 0 ? "@sql.<=" : "@sql.>=") && !test.Calls("@eq")) continue;
    const expr::Expr& field = *test.operands[side];
    const Value& bound = test.operands[1 - side]->literal;
    if (field.IsPlainPath() && bound.is_int() && bound.as_int() > 0)
      return Ceiling{field.path, bound.as_int() - (below ? 1 : 0)};
  }
  return std::nullopt;
}

PlanPtr TopFor(const Plan& plan, const Window& window, const Ceiling& ceiling) {
  std::optional<dbsp::Numbering> bounded;
  for (const Window::Column& column : window.columns) {
    const auto* numbering = std::get_if<dbsp::Numbering>(&column.function.kind);
    const auto& [kind, frame] = column.function;
    const bool looks_back =
        std::holds_alternative<dbsp::Pick>(kind) && frame.to.value_or(1) <= 0 && !frame.with_peers;
    if (numbering == nullptr && (!looks_back || expr::CanFail(*column.argument))) return nullptr;
    if (numbering != nullptr && After(Path::Field(column.name), ceiling.path)) bounded = *numbering;
  }
  if (!bounded) return nullptr;
  return Make(Top{window.rows, *bounded, 0, ceiling.last}, plan.inputs, plan.origin);
}

// Null if the ceiling leads to no such window.
PlanPtr WithTop(const Plan& plan, const Ceiling& ceiling) {
  if (plan.IsVolatile()) return nullptr;
  PlanPtr input;
  if (const auto* window = plan.As<Window>()) {
    input = TopFor(plan, *window, ceiling);
  } else if (const auto* project = plan.As<Project>()) {
    if (!project->document->IsRecord()) return nullptr;
    const ExprPtr source = BeforeProjection(expr::MakePath(ceiling.path), *project->document);
    if (source != nullptr && source->IsPlainPath())
      input = WithTop(*plan.inputs[0], {source->path, ceiling.last});
  } else if (plan.As<Select>() != nullptr) {
    input = WithTop(*plan.inputs[0], ceiling);
  }
  return input == nullptr ? nullptr : Make(plan.node, {input}, plan.origin);
}

}  // namespace

PlanPtr RankFilterToTop(const Plan& plan) {
  const auto* select = plan.As<Select>();
  if (select == nullptr) return nullptr;
  for (const ExprPtr& test : expr::Conjuncts(select->test)) {
    const std::optional<Ceiling> ceiling = CeilingOf(*test);
    if (PlanPtr bounded = ceiling ? WithTop(plan, *ceiling) : nullptr) return bounded;
  }
  return nullptr;
}

}  // namespace freshet::plan
