// In a key from JSON a time is text, and only a view's rows tell which text stands for one.
#pragma once

#include "pipeline/live/sorted_rows.h"

namespace freshet::live {

// The key, with times where the rows have them.
Value WithTimesOf(SortedRows& rows, Value key);

}  // namespace freshet::live
