// The modules that a spec's stages can name.
#pragma once

#include "connectors/formats/format.h"
#include "pipeline/runtime/module.h"

namespace freshet {

// For the stages that do not say otherwise.
struct ModuleDefaults {
  Format format;  // Only its limits.
  bool follow = false;
  bool marks = false;
};

// For one StageGraph.
ModuleMaker BuiltInModules(const ModuleDefaults& defaults);

bool IsSource(const StageSpec& stage);
bool IsSink(const StageSpec& stage);

// The setting `max-size`.
absl::Status ReadSizeLimit(const StageSpec& stage, const Settings& settings, SizeLimit& limit);

}  // namespace freshet
