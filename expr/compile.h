// Expression trees to functions that operators can call.
//
// The forms that most rows meet get nodes of their own, which read fields by slot and copy nothing
// that they only look at. All other forms go through the same definitions as the interpreter.
#pragma once

#include "dbsp/function.h"
#include "expr/tree.h"

namespace freshet::expr {

dbsp::FunctionPtr Compile(const ExprPtr& expr);

}  // namespace freshet::expr
