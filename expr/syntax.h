// Expressions as they are written in a spec, to trees and back.
#pragma once

#include <string>

#include "expr/functions/function.h"
#include "expr/located.h"
#include "expr/tree.h"

namespace freshet::expr {

// Checks operator names, operand counts and path syntax in every branch.
absl::StatusOr<ExprPtr> Parse(const Located& written,
                              const FunctionTable& functions = FunctionTable::BuiltIn());

// A `$...` path that must be written in place. `user` names what needs it.
absl::StatusOr<Path> ParsePath(const Located& written, std::string_view user);
// The same, or the name of one field.
absl::StatusOr<Path> ParseFieldOrPath(const Located& written, std::string_view user);
// One of those that does not retrace, since sources read keys without counting steps.
absl::StatusOr<Path> ParseKeyPart(const Located& written);

// What Parse() reads as the same tree.
Value Unparse(const Expr& expr);
std::string ToString(const Expr& expr);
// Not for reading: the same only for trees that are the same, to the types of their constants.
std::string Signature(const Expr& expr);
// Among values that are equal, the same only for those that are identical.
std::string SpellingOf(const Value& value);

}  // namespace freshet::expr
