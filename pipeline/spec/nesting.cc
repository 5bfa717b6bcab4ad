#include "pipeline/spec/nesting.h"

#include <algorithm>
#include <map>

namespace freshet {
namespace {

// A stack of 8 MiB takes over 40,000. That leaves room for the input's own, and for the few
// functions that add two.
constexpr int64_t kMostLevelsAdded = 15'000;

// The levels that a constructor or a call puts around one operand. Any function may add one.
int64_t LevelsAround(const expr::Expr& expr, size_t operand) {
  if (expr.Calls("@setField")) return operand == 0 ? 0 : std::ssize(expr.path.segments());
  const bool has_setter = expr.kind == expr::Expr::kObject && expr.keys[operand].setter;
  return has_setter ? std::ssize(expr.keys[operand].setter->segments()) : 1;
}

// Of an expression's result, given those of `$` and `$$`.
int64_t LevelsOf(const expr::Expr& expr, int64_t document, int64_t element = 0) {
  if (expr.kind == expr::Expr::kPath || expr.kind == expr::Expr::kQuery) {
    const int64_t start = expr.from_element ? element : document;
    const int64_t match = std::max<int64_t>(start - std::ssize(expr.path.segments()), 0);
    return expr.kind == expr::Expr::kQuery ? match + 1 : match;
  }
  if (expr::GivesBool(expr)) return 0;
  const bool loops = expr.kind == expr::Expr::kCall && expr.function->Has(expr::Function::kLoops);
  int64_t most = 0;
  // Backwards, since a loop's first operand sees the items of its second.
  for (size_t i = expr.operands.size(); i-- > 0;) {
    const int64_t operand = LevelsOf(*expr.operands[i], document, loops && i == 0 ? most : element);
    most = std::max(most, operand + LevelsAround(expr, i));
  }
  return most;
}

// Of a node's result, given the most of its inputs. A recursion refuses deep rows as it runs.
struct NodeLevels {
  int64_t input;

  int64_t operator()(const plan::Project& project) const {
    return LevelsOf(*project.document, input);
  }
  int64_t operator()(const plan::Join& /*join*/) const { return input + 1; }
  int64_t operator()(const plan::Gather& /*gather*/) const { return input + 1; }
  int64_t operator()(const plan::Group& group) const {
    int64_t most = 0;
    for (const auto& [name, part] : group.by) most = std::max(most, LevelsOf(*part, input));
    for (const plan::Group::Aggregate& each : group.aggregates) {
      const int64_t list = each.fold == dbsp::Fold::kList ? 1 : 0;
      most = std::max(most, LevelsOf(*each.argument, input) + list);
    }
    return most + 1;
  }
  int64_t operator()(const plan::Window& window) const {
    int64_t most = input;
    for (const plan::Window::Column& column : window.columns)
      most = std::max(most, InList(column.argument));
    return most + 1;
  }
  int64_t operator()(const plan::Transform& transform) const {
    return std::max(input, InList(transform.argument)) + 1;
  }
  int64_t operator()(const auto& /*passes_documents_on*/) const { return input; }

  int64_t InList(const expr::ExprPtr& item) const {
    return item == nullptr ? 0 : LevelsOf(*item, input) + 1;
  }
};

// `of_views` has those that the plan reads.
absl::StatusOr<int64_t> LevelsOf(const plan::Plan& plan, std::map<std::string, int64_t>& of_views) {
  if (const auto* scan = plan.As<plan::Scan>()) return of_views[scan->name];  // A table has none.
  int64_t deepest = 0;
  for (const plan::PlanPtr& input : plan.inputs) {
    ASSIGN_OR_RETURN(const int64_t levels, LevelsOf(*input, of_views));
    deepest = std::max(deepest, levels);
  }
  const int64_t levels = std::visit(NodeLevels{deepest}, plan.node);
  if (levels <= kMostLevelsAdded) return levels;
  return Invalid(plan.origin.place.ToString(), ": with this ", plan.origin.op,
                 ", the views can wrap a document in more than ", kMostLevelsAdded, " levels");
}

}  // namespace

absl::Status CheckNesting(const Spec& spec) {
  std::map<std::string, int64_t> of_views;
  for (const ViewSpec& view : spec.views) {
    ASSIGN_OR_RETURN(of_views[view.name], LevelsOf(*view.plan, of_views));
  }
  return absl::OkStatus();
}

}  // namespace freshet
