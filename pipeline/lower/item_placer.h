// The second half of an unwind: puts one item in the place of its list.
#pragma once

#include <memory>

#include "dbsp/operators/chain.h"
#include "pipeline/plan/plan.h"

namespace freshet::lower {

std::shared_ptr<const dbsp::Placer> PlacerFor(const plan::Unwind& unwind);

}  // namespace freshet::lower
