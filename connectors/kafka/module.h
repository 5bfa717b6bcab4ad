// The module `kafka`: a source that consumes topics, or a sink that produces to one.
#pragma once

#include "connectors/modules.h"

namespace freshet::kafka {

absl::StatusOr<Module> MakeModule(const StageSpec& stage, const ModuleDefaults& defaults);

}  // namespace freshet::kafka
