// Sorts a step's rows by key, without moving them.
#pragma once

#include <vector>

#include "dbsp/zset.h"

namespace freshet {

std::vector<const dbsp::KeyedRow*> InKeyOrder(const dbsp::KeyedRows& rows);

}  // namespace freshet
