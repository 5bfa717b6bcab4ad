// Files in place of a cluster: each table gets what a watch of its selection would have given it.
#pragma once

#include "connectors/kubernetes/selection.h"
#include "pipeline/runtime/module.h"

namespace freshet::kubernetes {

// `files` gives changes, each under its kind. A table with no selection takes all of its kind.
Module Replaying(Module files, std::vector<Selection> selections);

}  // namespace freshet::kubernetes
