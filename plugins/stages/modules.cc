#include "plugins/stages/modules.h"

namespace freshet {

std::map<std::string, ModuleMaker> PluginModules(Plugins& plugins, const ModuleDefaults& defaults) {
  const auto make = [&plugins, defaults](const StageSpec& stage, Carries /*wanted*/) {
    if (stage.module == kTransformModule) return TransformModule(stage, plugins);
    if (!stage.inputs.empty()) return DestinationsModule(stage, plugins, defaults.marks);
    Plugin& first = *plugins.ListedBy(stage.name)[0];
    return first.kind() == PluginKind::kDataSource ? DataSourceModule(stage, first, defaults.format)
                                                   : WorkersModule(stage, plugins, defaults.format);
  };
  return {{kTransformModule, make}, {kPluginModule, make}};
}

}  // namespace freshet
