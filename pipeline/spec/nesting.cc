#include "pipeline/spec/nesting.h"

#include <algorithm>
#include <map>

namespace freshet {
namespace {

// A stack of 8 MiB takes over 40,000. That leaves room for the input's own, and for the few
// functions that add two.
constexpr int64_t kMostLevelsAdded = 15'000;

// The levels that a constructor or a call puts around one operand. Any function may add one;
// jsonb_set can add more, and so has a limit of its own.
int64_t LevelsAround(const expr::Expr& expr, size_t operand) {
  if (expr.Calls("@setField")) return operand == 0 ? 0 : std::ssize(expr.path.segments());
  const bool has_setter = expr.kind == expr::Expr::kObject && expr.keys[operand].setter;
  return has_setter ? std::ssize(expr.keys[operand].setter->segments()) : 1;
}

bool GivesScalar(const expr::Expr& expr) {
  return expr.kind == expr::Expr::kCall &&
         (expr::GivesBool(expr) || (expr.function->gives > expr::SqlType::kAny &&
                                    expr.function->gives < expr::SqlType::kJson));
}

// Gives the levels of a node's result, from the most of its inputs. A recursion refuses deep rows
// as it runs.
class NodeLevels {
 public:
  explicit NodeLevels(int64_t input) : input_(input) {}

  int64_t peak() const { return peak_; }  // Of all that the node's expressions work out.

  int64_t operator()(const plan::Select& select) { return After({select.test}); }
  int64_t operator()(const plan::Repeat& repeat) { return After({repeat.copies}); }
  int64_t operator()(const plan::Project& project) { return Of(project.document); }
  int64_t operator()(const plan::Gather& gather) { return After({gather.key}) + 1; }
  int64_t operator()(const plan::Top& top) { return After(top.rows); }
  int64_t operator()(const plan::Transform& transform) {
    return std::max(input_, Of(transform.argument) + 1) + 1;
  }
  int64_t operator()(const plan::Join& join) {
    ++input_;  // Its tests read the joined document.
    for (const plan::Join::Side& side : join.sides) Of(side.soft_test);
    return After({join.test});
  }
  int64_t operator()(const plan::Group& group) {
    int64_t most = 0;
    for (const auto& [name, part] : group.by) most = std::max(most, Of(part));
    for (const plan::Group::Aggregate& each : group.aggregates)
      most = std::max(most, Of(each.argument) + (each.fold == dbsp::Fold::kList ? 1 : 0));
    return most + 1;
  }
  int64_t operator()(const plan::Window& window) {
    int64_t most = After(window.rows);
    for (const plan::Window::Column& column : window.columns)
      most = std::max(most, Of(column.argument) + 1);
    return most + 1;
  }
  int64_t operator()(const auto& /*passes_documents_on*/) const { return input_; }

 private:
  // For a node that works these out, and passes its documents on.
  int64_t After(const std::vector<expr::ExprPtr>& exprs) {
    for (const expr::ExprPtr& each : exprs) Of(each);
    return input_;
  }
  int64_t After(const plan::Arrangement& rows) {
    After(rows.partition);
    return After(rows.keys);
  }

  // `element` is for `$$`.
  int64_t Of(const expr::ExprPtr& expr, int64_t element = 0) {
    if (expr == nullptr) return 0;
    int64_t most = 0;
    if (expr->kind == expr::Expr::kPath || expr->kind == expr::Expr::kQuery) {
      const int64_t start = expr->from_element ? element : input_;
      most = std::max<int64_t>(start - std::ssize(expr->path.segments()), 0) +
             (expr->kind == expr::Expr::kQuery ? 1 : 0);
    }
    const bool loops = expr->function != nullptr && expr->function->Has(expr::Function::kLoops);
    // Backwards, since a loop's first operand sees the items of its second.
    for (size_t i = expr->operands.size(); i-- > 0;) {
      const int64_t operand = Of(expr->operands[i], loops && i == 0 ? most : element);
      most = std::max(most, operand + LevelsAround(*expr, i));
    }
    if (GivesScalar(*expr)) return 0;
    peak_ = std::max(peak_, most);
    return most;
  }

  int64_t input_;
  int64_t peak_ = 0;
};

// `of_views` has those that the plan reads.
absl::StatusOr<int64_t> LevelsOf(const plan::Plan& plan, std::map<std::string, int64_t>& of_views) {
  if (const auto* scan = plan.As<plan::Scan>()) return of_views[scan->name];  // A table has none.
  int64_t deepest = 0;
  for (const plan::PlanPtr& input : plan.inputs) {
    ASSIGN_OR_RETURN(const int64_t levels, LevelsOf(*input, of_views));
    deepest = std::max(deepest, levels);
  }
  NodeLevels of_node(deepest);
  const int64_t levels = std::visit(of_node, plan.node);
  if (std::max(levels, of_node.peak()) <= kMostLevelsAdded) return levels;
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
