#include "pipeline/spec/operator/refresh.h"

namespace freshet::kubernetes {
namespace {

// The group has one row even before the timer's first tick, or where it never ticks.
plan::PlanPtr PairedWithTick(const std::string& timer, const plan::PlanPtr& input,
                             const plan::Origin& origin) {
  const plan::PlanPtr tick =
      plan::Make(plan::Group{.aggregates = {{"at", dbsp::Fold::kGreatest, expr::MakeField("at")}}},
                 {plan::Make(plan::Scan{timer}, {}, {})}, origin);
  return plan::Make(plan::Join{.sides = {{"doc"}, {"tick"}}, .test = expr::MakeAnd({})},
                    {input, tick}, origin);
}

}  // namespace

absl::StatusOr<plan::PlanPtr> RefreshedBy(const std::string& timer, const plan::Plan& plan) {
  std::vector<plan::PlanPtr> inputs;
  for (const plan::PlanPtr& input : plan.inputs) {
    ASSIGN_OR_RETURN(inputs.emplace_back(), RefreshedBy(timer, *input));
  }
  const auto* select = plan.As<plan::Select>();
  const auto* project = plan.As<plan::Project>();
  if (!plan.IsVolatile() || (select == nullptr && project == nullptr))
    return plan::Make(plan.node, inputs, plan.origin);

  bool filter_reads_root = false;
  const expr::ExprPtr paired = expr::MapPaths(select != nullptr ? select->test : project->document,
                                              [&](const expr::Path& path) {
                                                filter_reads_root |= path.ReadsRoot();
                                                return expr::Path::Field("doc").Then(path);
                                              });
  if (filter_reads_root) {
    return Invalid(plan.origin.place.ToString(),
                   ": with a Periodic source, a path's filter beside @now or @rnd cannot use `$`; "
                   "read that path in an operator before this one");
  }
  const plan::PlanPtr input = PairedWithTick(timer, inputs[0], plan.origin);
  if (select == nullptr) return plan::Make(plan::Project{paired}, {input}, plan.origin);
  return plan::Make(plan::Project{expr::MakeField("doc")},
                    {plan::Make(plan::Select{paired}, {input}, plan.origin)}, plan.origin);
}

}  // namespace freshet::kubernetes
