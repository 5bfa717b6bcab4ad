#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

PlanPtr ApplyRule(PlanPtr (*rule)(const Plan&), const Plan& plan) {
  Plan copy = plan;
  for (PlanPtr& input : copy.inputs) input = ApplyRule(rule, *input);
  PlanPtr replacement = rule(copy);
  return replacement != nullptr ? replacement : std::make_shared<const Plan>(std::move(copy));
}

}  // namespace

PlanPtr Rewrite(PlanPtr plan) {
  for (const auto rule : {SelectIntoJoin, FilterBelowJoin, DistinctBeforeSemiJoin, RankFilterToTop,
                          GatherToAggregate, NearestBeforeTop, FilterBelowClock})
    plan = ApplyRule(rule, *plan);
  return plan;
}

const Plan& BelowSelects(const Plan& plan) {
  return plan.As<Select>() != nullptr && !plan.IsVolatile() ? BelowSelects(*plan.inputs[0]) : plan;
}

ExprPtr BeforeProjection(const ExprPtr& value, const expr::Expr& record) {
  bool is_lost = false;
  const ExprPtr before = expr::Rewrite(value, [&](const expr::Expr& node) -> ExprPtr {
    for (size_t i = 0; node.IsPlainPath() && i < record.keys.size(); ++i) {
      const std::optional<Path> rest = After(Path::Field(record.keys[i].name.as_text()), node.path);
      const ExprPtr& source = record.operands[i];
      if (rest && rest->is_root()) return source;
      if (rest && source->IsPlainPath()) return expr::MakePath(source->path.Then(*rest));
    }
    is_lost |= node.ReadsDocument();
    return nullptr;
  });
  return is_lost ? nullptr : before;
}

}  // namespace freshet::plan
