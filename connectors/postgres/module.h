// The module `postgres`: a source with no inputs, and otherwise a sink.
#pragma once

#include "connectors/modules.h"

namespace freshet::postgres {

absl::StatusOr<Module> MakeModule(const StageSpec& stage, const ModuleDefaults& defaults);

}  // namespace freshet::postgres
