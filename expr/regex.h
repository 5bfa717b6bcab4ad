// Regular expressions, in RE2's syntax. Each thread keeps the ones it compiled last.
#pragma once

#include <string_view>

#include "expr/status.h"

namespace freshet::expr {

// Whether the pattern matches anywhere in the text. Fails if the pattern is not valid.
absl::StatusOr<bool> RegexSearch(std::string_view pattern, std::string_view text);

}  // namespace freshet::expr
