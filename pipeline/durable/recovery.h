// Starts a run from stored state.
//
// The sinks first get what they had not confirmed, so that they hold just what is stored as shown.
// Then the engine is filled from the tables. If the spec has changed, the views may differ from
// what was shown, and one step makes up the difference. Last, the sources learn where they stand.
#pragma once

#include "pipeline/durable/archive.h"
#include "pipeline/runtime/courier.h"
#include "pipeline/runtime/runner.h"

namespace freshet::durable {

// The engine must be durable and new, and have passed CheckTables(). Gives the courier for Run(),
// which the other arguments must outlive.
absl::StatusOr<std::unique_ptr<Courier>> Recover(Archive& archive, Engine& engine, Network& network,
                                                 Monitor& monitor, bool strict);

}  // namespace freshet::durable
