// Works out which fields of its inputs a plan reads. Cutting the inputs down to those changes
// neither what is needed of its result nor which documents fail.
#pragma once

#include <map>
#include <string>

#include "expr/json/fields.h"
#include "pipeline/plan/plan.h"

namespace freshet::plan {

using Demands = std::map<std::string, Fields>;  // By table or view.

// `needed` is what is read of the plan's result.
void AddDemands(const Plan& plan, Fields needed, Demands& demands);

// Marks `below` of the value at `path` as read, with all that it takes to find it.
void AddPath(const Path& path, const Fields& below, Fields& fields);

}  // namespace freshet::plan
