// `@recurse: {as: NAME, inputs: [...], ops: [...], all: false}`.

#include "expr/json/writer.h"
#include "pipeline/plan/loop.h"
#include "pipeline/spec/branches.h"
#include "pipeline/spec/written.h"

namespace freshet {
namespace {

constexpr const char* kLoopInput = "::loop";  // No table or view can have this name.

plan::PlanPtr WithLoop(const plan::Plan& arm) {
  plan::Plan copy = arm;
  if (const auto* scan = arm.As<plan::Scan>(); scan != nullptr && scan->name == kLoopInput)
    copy.node = plan::Loop{};
  for (plan::PlanPtr& input : copy.inputs) input = WithLoop(*input);
  return std::make_shared<const plan::Plan>(std::move(copy));
}

}  // namespace

absl::StatusOr<plan::PlanPtr> LowerRecurse(const Located& argument, const plan::PlanPtr& input,
                                           const plan::Origin& origin, const OpsScope& scope) {
  RETURN_IF_ERROR(argument.ExpectSettings("@recurse", {"as", "inputs", "ops", "all"}));
  const Located* as = argument.Find("as");
  if (as == nullptr || as->text.empty() || as->is_null())
    return argument.Refuse("@recurse needs `as`, the name by which its ops read the last round");
  if (argument.Find("ops") == nullptr)
    return argument.Refuse("@recurse needs `ops`, which make the next round from the last");
  ASSIGN_OR_RETURN(const bool all, FlagIn(argument, "all"));

  OpsScope within = scope;
  within.find_input = [&](const Located& name) -> absl::StatusOr<std::string> {
    return name.text == as->text ? kLoopInput : scope.find_input(name);
  };
  ASSIGN_OR_RETURN(const std::vector<plan::PlanPtr> arms,
                   LowerArms(argument, *as, origin.salt, within));
  std::vector<plan::PlanPtr> inputs = {input};
  for (const plan::PlanPtr& arm : arms) {
    if (!plan::ReadsLoop(*inputs.emplace_back(WithLoop(*arm))))
      return argument.Refuse("each pipeline of @recurse must have ", Quote(as->text),
                             " among its inputs");
  }
  return plan::Make(plan::Recursion{as->text, all}, std::move(inputs), origin);
}

}  // namespace freshet
