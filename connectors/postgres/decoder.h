// Events to changes. A batch's layout is its Catalog.
#pragma once

#include "pipeline/runtime/module.h"

namespace freshet::postgres {

std::unique_ptr<Transform> NewDecoder(const Targets& targets);

}  // namespace freshet::postgres
