// The module `kubernetes`: as a source it lists and watches objects, and as a sink it writes them.
#pragma once

#include "connectors/modules.h"

namespace freshet::kubernetes {

absl::StatusOr<Module> MakeModule(const StageSpec& stage, const ModuleDefaults& defaults);

}  // namespace freshet::kubernetes
