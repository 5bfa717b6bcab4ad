#include "plugins/host.h"

#include "plugins/grpc/grpc_plugin.h"
#include "plugins/library/library_plugin.h"

namespace freshet {

std::shared_ptr<Plugins> NewPlugins(std::shared_ptr<Libraries> libraries, Notify notify) {
  std::map<std::string, PluginType> types = {{"library", LibraryType(std::move(libraries))}};
#ifdef FRESHET_GRPC
  types.emplace("grpc", GrpcType());
#endif
  return std::make_shared<Plugins>(std::move(types), std::move(notify));
}

}  // namespace freshet
