// YAML or JSON text to a tree that knows its lines.
#pragma once

#include <string>

#include "expr/located.h"

namespace freshet {

// Plain scalars are typed as in YAML 1.1, and merge keys are merged. A key that stands twice, a
// number with a leading zero, and aliases that expand without bound are refused.
absl::StatusOr<Located> ParseYaml(const std::string& bytes, const std::string& file);

}  // namespace freshet
