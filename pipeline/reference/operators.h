// What each node of a logical plan means, in the plainest code. A document that fails is left out.
#pragma once

#include <vector>

#include "dbsp/function.h"
#include "pipeline/plan/plan.h"

namespace freshet::reference {

using Documents = std::vector<Value>;

// Select, Project and Unwind, on one document.
Documents OnDocument(const plan::Plan& plan, const Value& doc, dbsp::Context& context);
// Every other node that needs nothing but its whole inputs.
Documents OnInputs(const plan::Plan& plan, const std::vector<Documents>& inputs,
                   dbsp::Context& context);

// For a fold of numbers, text that spells one is read.
absl::StatusOr<Value> AsArgumentOf(dbsp::Fold fold, const Value& value);
std::optional<Value> Folded(dbsp::Fold fold, const Documents& values);
// Null if there is no match, or the path takes too many steps.
Value ReadPath(const expr::Path& path, const Value& doc, dbsp::Context& context);

}  // namespace freshet::reference
