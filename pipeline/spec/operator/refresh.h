// What a Periodic source does to a plan. A view is always right, so only what reads `@now` or
// `@rnd` can come out differently when it is computed again.
#pragma once

#include "pipeline/plan/plan.h"

namespace freshet::kubernetes {

// A volatile operator remembers its answer for each input document. So each gets its documents
// paired with the timer's `at`, and they are all new to it whenever that changes.
absl::StatusOr<plan::PlanPtr> RefreshedBy(const std::string& timer, const plan::Plan& plan);

}  // namespace freshet::kubernetes
