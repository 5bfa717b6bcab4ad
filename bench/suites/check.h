// Decides whether a run was right, from the deltas that it wrote.
#pragma once

#include <string>

#include "expr/status.h"

namespace freshet::suites {

// Folds one view's deltas, and compares what is left with the expected documents, byte for byte and
// in any order. Gives the number of deltas, or says what differs.
absl::StatusOr<int64_t> CheckDeltas(const std::string& deltas_path,
                                    const std::string& expected_path);

}  // namespace freshet::suites
