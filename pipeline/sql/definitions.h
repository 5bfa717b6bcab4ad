// CREATE TABLE and CREATE VIEW.
#pragma once

#include "pipeline/spec/spec.h"
#include "pipeline/sql/syntax.h"

namespace freshet::sql {

bool IsDefinition(const Syntax& statement);
// Adds what the statement defines, unless it is there and IF NOT EXISTS allows that.
absl::Status Define(const Syntax& statement, const expr::FunctionTable& functions, Spec& spec);
// The same for each statement of a text, which may hold no others.
absl::Status DefineAll(std::string_view sql, const std::string& file,
                       const expr::FunctionTable& functions, Spec& spec);

}  // namespace freshet::sql
