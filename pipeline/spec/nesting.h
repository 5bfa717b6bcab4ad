// How much deeper than its tables' documents a view's can be. Values are walked by recursion, so
// this must have a limit. It is worked out from the plans, and so costs a document nothing.
#pragma once

#include "pipeline/spec/spec.h"

namespace freshet {

// Fails at the first operator that can pass the limit.
absl::Status CheckNesting(const Spec& spec);

}  // namespace freshet
