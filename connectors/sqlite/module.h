// The `sqlite` sink, which keeps a table equal to a view.
#pragma once

#include "connectors/modules.h"

namespace freshet::sqlite {

absl::StatusOr<Module> MakeModule(const StageSpec& stage, const ModuleDefaults& defaults);

}  // namespace freshet::sqlite
