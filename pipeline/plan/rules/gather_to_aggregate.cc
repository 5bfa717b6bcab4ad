// Project(e, Gather(key, path))  =>  Project(e', Group(by key; count, sum, list))
//
// where e, and any Select between the two, reads only the key's fields and the list. No template
// is then needed, so the members' other fields are neither read nor kept. `@len` and `@sum` of the
// list become aggregates at O(1) a change, and the list is built only if something else reads it.

#include <algorithm>

#include "expr/functions/function.h"
#include "pipeline/plan/rewrite.h"

namespace freshet::plan {
namespace {

// A bad sum fails only the expression that looks at it, as @sum of the list would.
const expr::Function& SumOrFailure() {
  static const auto kFunction = expr::Function::Unary(
      "@sum", expr::Function::kValue, [](const expr::Arguments& args) -> expr::Result {
        if (args[0].is_text()) return Invalid(args[0].as_text());
        return args[0];
      });
  return kFunction;
}

class GatherReplacer {
 public:
  explicit GatherReplacer(const Plan& gather) : plan_(gather), gather_(*gather.As<Gather>()) {
    group_.by = {{"key", gather_.key}};
  }

  // Null if the nodes from `top` down to the gather read anything else.
  PlanPtr Replace(const Plan& top) {
    if (&top == &plan_) return possible_ ? Aggregation() : nullptr;
    Plan copy = top;
    auto* select = std::get_if<Select>(&copy.node);
    ExprPtr& expression = select != nullptr ? select->test : std::get<Project>(copy.node).document;
    expression = expr::Rewrite(expression, [&](const expr::Expr& node) { return Translate(node); });
    copy.inputs[0] = Replace(*top.inputs[0]);
    return copy.inputs[0] == nullptr ? nullptr : std::make_shared<const Plan>(std::move(copy));
  }

 private:
  ExprPtr Translate(const expr::Expr& node) {
    if (node.spread && node.operands[0]->IsPlainPath()) {
      const std::optional<Path> rest = After(gather_.path, node.operands[0]->path);
      const std::string_view call = rest && rest->is_root() ? node.function->name.c_str() : "";
      if (call == "@len") return expr::MakePath(Use("count", dbsp::Fold::kCount));
      if (call == "@sum")
        return expr::MakeCall(SumOrFailure(),
                              {expr::MakePath(Use("sum", dbsp::Fold::kSumOrReason))});
    }
    if (!node.ReadsDocument()) return nullptr;
    const auto read = [&](const Path& path) {
      return std::make_shared<const expr::Expr>(expr::Expr{.kind = node.kind, .path = path});
    };
    if (const std::optional<Path> rest = After(gather_.path, node.path)) {
      return read(Use("list", dbsp::Fold::kList).Then(*rest));
    }
    for (const Gather::KeyField& field : gather_.KeyFields()) {
      // A query tells a missing field from a null one, and the key does not.
      const std::optional<Path> rest = After(field.in_document, node.path);
      if (rest && node.kind == expr::Expr::kPath)
        return read(Path::Field("key").Then(field.in_key).Then(*rest));
    }
    possible_ = false;
    return nullptr;
  }

  Path Use(const std::string& name, dbsp::Fold fold) {
    if (std::ranges::count(group_.aggregates, name, &Group::Aggregate::name) == 0) {
      group_.aggregates.push_back({name, fold, expr::MakePath(gather_.path)});
    }
    return Path::Field(name);
  }

  PlanPtr Aggregation() const {
    const ExprPtr is_member =
        expr::MakeAnd({expr::MakeCall("@exists", {expr::MakePath(gather_.path)}),
                       expr::MakeCall("@exists", {gather_.key})});
    return Make(group_, {Make(Select{is_member}, plan_.inputs, plan_.origin)}, plan_.origin);
  }

  const Plan& plan_;
  const Gather& gather_;
  Group group_;
  bool possible_ = true;
};

}  // namespace

PlanPtr GatherToAggregate(const Plan& plan) {
  if (plan.As<Project>() == nullptr || plan.IsVolatile()) return nullptr;
  const Plan& below = BelowSelects(*plan.inputs[0]);
  const auto* gather = below.As<Gather>();
  return gather != nullptr && gather->path.IsPlain() ? GatherReplacer(below).Replace(plan)
                                                     : nullptr;
}

}  // namespace freshet::plan
