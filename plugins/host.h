// Every type of plugin that this build has.
#pragma once

#include "pipeline/plugins/registry.h"
#include "plugins/library/loader.h"

namespace freshet {

// Nothing is declared yet.
std::shared_ptr<Plugins> NewPlugins(std::shared_ptr<Libraries> libraries, Notify notify);

}  // namespace freshet
