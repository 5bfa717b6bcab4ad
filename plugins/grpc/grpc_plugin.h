// Transformers that run as processes of their own. proto/quanta/v1/transform.proto is the contract.
#pragma once

#include "pipeline/plugins/registry.h"

namespace freshet {

PluginType GrpcType();

}  // namespace freshet
