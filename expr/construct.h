// What each kind of node makes of its operands' values.
#pragma once

#include <span>

#include "expr/functions/function.h"
#include "expr/tree.h"

namespace freshet::expr {

// For any node but a lazy call. A path reads from `start`.
absl::StatusOr<Value> Assemble(const Expr& expr, std::span<const Value> operands,
                               const Value& start, Evaluation& evaluation);

// The document that the result of a @project stands for: an object is itself, and a list of
// objects is merged from left to right.
absl::StatusOr<Value> AsDocument(const Value& projected);

}  // namespace freshet::expr
