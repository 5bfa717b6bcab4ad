// Functions that cannot go by their arguments' values alone, since a list may be an array or JSON,
// and a quoted literal may be an item of any type.
#pragma once

#include "pipeline/sql/bind/typed.h"

namespace freshet::sql {

// As CallFunction(), for any function. It must have a number of arguments that it takes.
absl::StatusOr<Typed> CallByTypes(const expr::Function& function, std::vector<Typed> arguments);

}  // namespace freshet::sql
