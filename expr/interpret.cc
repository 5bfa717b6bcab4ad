#include "expr/interpret.h"

#include "expr/construct.h"
#include "expr/functions/function.h"

namespace freshet::expr {
namespace {

absl::StatusOr<Value> Walk(const Expr& expr, const Value& document, const Value* element,
                           Evaluation& evaluation);

class WalkedOperands final : public Operands {
 public:
  WalkedOperands(const Expr& call, const Value& document, const Value* element,
                 Evaluation& evaluation)
      : Operands(call, element, evaluation), document_(document) {}

  absl::StatusOr<Value> GetFor(size_t index, const Value* element) override {
    return Walk(*call().operands[index], document_, element, evaluation());
  }

 private:
  const Value& document_;
};

absl::StatusOr<Value> Walk(const Expr& expr, const Value& document, const Value* element,
                           Evaluation& evaluation) {
  if (expr.kind == Expr::kCall && expr.function->form == Function::kLazy) {
    WalkedOperands operands(expr, document, element, evaluation);
    return expr.function->lazy(operands);
  }
  std::vector<Value> operands;
  for (const ExprPtr& operand : expr.operands) {
    ASSIGN_OR_RETURN(operands.emplace_back(), Walk(*operand, document, element, evaluation));
  }
  return Assemble(expr, operands, expr.from_element && element != nullptr ? *element : document,
                  evaluation);
}

}  // namespace

absl::StatusOr<Value> Interpret(const Expr& expr, const Value& document, dbsp::Context& context) {
  Evaluation evaluation{context};
  return Walk(expr, document, nullptr, evaluation);
}

}  // namespace freshet::expr
