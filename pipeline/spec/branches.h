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
                                                const std::vector<std::string>& known,
                                                const OpsScope& scope);

}  // namespace freshet
