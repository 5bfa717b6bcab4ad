// The nodes that put rows in an order, in the plainest code: sort, then look at every row.
#pragma once

#include "pipeline/reference/operators.h"

namespace freshet::reference {

Documents TopOf(const plan::Top& top, const Documents& input, dbsp::Context& context);
Documents Windowed(const plan::Window& window, const Documents& input, dbsp::Context& context);

}  // namespace freshet::reference
