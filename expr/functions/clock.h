// The engine's clock as an expression, and windows of time.
#pragma once

#include "expr/functions/function.h"

namespace freshet::expr {

// `@clock`, which gives the step's clock as a timestamp; `@now`, `tumble` and `hop`.
std::vector<Function> ClockFunctions();

bool ReadsClock(const Expr& expr);

}  // namespace freshet::expr
