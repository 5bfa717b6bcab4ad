// Unary calls, of one record each or of a batch, with up to `max_in_flight` at a time.
#pragma once

#include "plugins/grpc/link.h"

namespace freshet {

void CallEach(const Link& link, const Attempt& attempt, bool in_batches);

}  // namespace freshet
