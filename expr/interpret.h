// The plain evaluator: it walks the tree, copies freely, and is the oracle for compiled
// expressions.
#pragma once

#include "dbsp/function.h"
#include "expr/tree.h"

namespace freshet::expr {

absl::StatusOr<Value> Interpret(const Expr& expr, const Value& document, dbsp::Context& context);

}  // namespace freshet::expr
