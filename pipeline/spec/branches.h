// A view's `inputs` and `ops`, in each of the shapes that they may have.
#pragma once

#include <string>
#include <vector>

#include "pipeline/spec/ops.h"
#include "pipeline/spec/spec.h"

namespace freshet {

// The view itself comes last, without its key. Before it comes one view, named VIEW::OUTPUT, for
// each `@output` that another branch reads. `known` names the spec's tables and views.
absl::StatusOr<std::vector<ViewSpec>> LowerView(const Located& name, const Located& written,
                                                const NameIndex& known, const OpsScope& scope);

// The pipelines of a @recurse, which has `inputs` and `ops` as a view does. One that has no inputs
// reads `loop`. `salt` tells them from all others of the view.
absl::StatusOr<std::vector<plan::PlanPtr>> LowerArms(const Located& written, const Located& loop,
                                                     uint64_t salt, const OpsScope& scope);

}  // namespace freshet
