// YAML or JSON text to a tree that knows its lines, and back.
#pragma once

#include <string>

#include "expr/located.h"

namespace freshet {

// Plain scalars are typed as in YAML 1.1, and merge keys are merged. A key that stands twice, a
// number with a leading zero, and aliases that expand without bound are refused.
absl::StatusOr<Located> ParseYaml(const std::string& bytes, const std::string& file);
// Text that ParseYaml reads as the same tree. Lists of scalars stand on one line.
std::string ToYaml(const Located& tree);

}  // namespace freshet
