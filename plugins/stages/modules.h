// The modules `transform` and `plugin`. A stage asks for its list of plugins anew as it goes, so
// the list may change while it runs.
#pragma once

#include <map>

#include "connectors/modules.h"
#include "pipeline/plugins/registry.h"

namespace freshet {

// The plugins have the spec declared, and must outlive the stages.
std::map<std::string, ModuleMaker> PluginModules(Plugins& plugins, const ModuleDefaults& defaults);

absl::StatusOr<Module> TransformModule(const StageSpec& stage, Plugins& plugins);
absl::StatusOr<Module> WorkersModule(const StageSpec& stage, Plugins& plugins,
                                     const Format& limits);
absl::StatusOr<Module> DataSourceModule(const StageSpec& stage, Plugin& plugin,
                                        const Format& limits);
absl::StatusOr<Module> DestinationsModule(const StageSpec& stage, Plugins& plugins, bool marks);

}  // namespace freshet
