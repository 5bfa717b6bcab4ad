#include "expr/tree.h"

#include <algorithm>

#include "expr/functions/function.h"

namespace freshet::expr {
namespace {

ExprPtr Share(Expr expr) {
  expr.nodes = 1;
  for (const ExprPtr& operand : expr.operands) expr.nodes += operand->nodes;
  return std::make_shared<const Expr>(std::move(expr));
}

bool AnyOperand(const Expr& expr, bool (*has)(const Expr&)) {
  return std::ranges::any_of(expr.operands, [&](const ExprPtr& operand) { return has(*operand); });
}

}  // namespace

bool Expr::Calls(std::string_view name) const {
  return kind == kCall && !spread && function->name == name;
}

bool Expr::IsRecord() const {
  return kind == kObject &&
         std::ranges::none_of(keys, [](const Key& key) { return key.setter.has_value(); });
}

ExprPtr MakeLiteral(Value value) { return Share({.literal = std::move(value)}); }
ExprPtr MakePath(Path path) { return Share({.kind = Expr::kPath, .path = std::move(path)}); }
ExprPtr MakeField(std::string_view name) { return MakePath(Path::Field(name)); }

ExprPtr MakeRecord(const std::vector<std::pair<std::string, ExprPtr>>& fields) {
  Expr record{.kind = Expr::kObject};
  for (const auto& [name, value] : fields) {
    record.keys.push_back({Value::Text(name)});
    record.operands.push_back(value);
  }
  return Share(std::move(record));
}

ExprPtr MakeCall(const Function& function, std::vector<ExprPtr> operands) {
  return Share({.kind = Expr::kCall, .operands = std::move(operands), .function = &function});
}

ExprPtr MakeCall(std::string_view built_in, std::vector<ExprPtr> operands) {
  return MakeCall(*FunctionTable::BuiltIn().Find(built_in), std::move(operands));
}

ExprPtr MakeAnd(std::vector<ExprPtr> conjuncts) {
  if (conjuncts.empty()) return MakeLiteral(Value::Bool(true));
  return conjuncts.size() == 1 ? conjuncts[0] : MakeCall("@and", std::move(conjuncts));
}

bool CanFail(const Expr& expr) {
  if (AnyOperand(expr, CanFail)) return true;
  if (expr.kind == Expr::kQuery) return !expr.path.IsSingular();  // It may match too much.
  if (expr.kind == Expr::kPath) return expr.path.Retraces();
  if (expr.kind != Expr::kCall) return expr.kind == Expr::kObject && !expr.IsRecord();
  if (expr.function->Has(Function::kSafeOnTruths)) {
    return AnyOperand(expr, [](const Expr& operand) { return !GivesBoolOrNull(operand); });
  }
  if (expr.function->Has(Function::kSafeOnBools)) {
    return AnyOperand(expr, [](const Expr& operand) { return !GivesBool(operand); });
  }
  return expr.spread || !expr.function->Has(Function::kSafe);
}

bool GivesBool(const Expr& expr) {
  return expr.kind == Expr::kCall ? expr.function->Has(Function::kGivesBool)
                                  : expr.literal.is_bool();
}

bool GivesBoolOrNull(const Expr& expr) {
  if (expr.kind == Expr::kLiteral && expr.literal.is_null()) return true;
  return GivesBool(expr) || (expr.kind == Expr::kCall && expr.function->gives == SqlType::kBool);
}

bool IsVolatile(const Expr& expr) {
  return (expr.kind == Expr::kCall && expr.function->Has(Function::kVolatile)) ||
         AnyOperand(expr, IsVolatile);
}

std::vector<ExprPtr> Conjuncts(const ExprPtr& test) {
  if (test->literal.is_bool() && test->literal.as_bool()) return {};
  if (!test->Calls("@and")) return {test};
  std::vector<ExprPtr> conjuncts;
  for (const ExprPtr& operand : test->operands)
    std::ranges::copy(Conjuncts(operand), std::back_inserter(conjuncts));
  return conjuncts;
}

std::vector<Path> PathsRead(const Expr& expr) {
  if (expr.ReadsDocument()) return {expr.path.ReadsRoot() ? Path() : expr.path};
  std::vector<Path> paths;
  for (const ExprPtr& operand : expr.operands)
    std::ranges::copy(PathsRead(*operand), std::back_inserter(paths));
  return paths;
}

ExprPtr Rewrite(const ExprPtr& expr, const std::function<ExprPtr(const Expr&)>& replace) {
  if (ExprPtr replacement = replace(*expr)) return replacement;
  Expr copy = *expr;
  for (ExprPtr& operand : copy.operands) operand = Rewrite(operand, replace);
  return Share(std::move(copy));
}

ExprPtr MapPaths(const ExprPtr& expr, const std::function<Path(const Path&)>& change) {
  return Rewrite(expr, [&](const Expr& node) {
    return node.ReadsDocument() ? Share({.kind = node.kind, .path = change(node.path)}) : nullptr;
  });
}

}  // namespace freshet::expr
