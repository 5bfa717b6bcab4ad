// What each node of a logical plan means, in the plainest code. A document that fails is left out.
#pragma once

#include <vector>

#include "dbsp/function.h"
#include "pipeline/plan/plan.h"

namespace freshet::reference {

using Documents = std::vector<Value>;

// Select, Project and Unwind, on one document.
Documents Transform(const plan::Plan& plan, const Value& doc, dbsp::Context& context);
// Join, Group, Gather, Distinct and Union, on their whole inputs.
Documents Combine(const plan::Plan& plan, const std::vector<Documents>& inputs,
                  dbsp::Context& context);

Value ReadPath(const expr::Path& path, const Value& doc);

}  // namespace freshet::reference
