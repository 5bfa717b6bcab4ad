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

// For each table or view, the first test that each of its readers makes; null for one that takes
// every document. A document for which all of them are false is never seen.
using FirstTests = std::map<std::string, std::vector<ExprPtr>>;
void AddFirstTests(const Plan& plan, FirstTests& tests);

// Marks `below` of the value at `path` as read, with all that it takes to find it.
void AddPath(const Path& path, const Fields& below, Fields& fields);

}  // namespace freshet::plan
