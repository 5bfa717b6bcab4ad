// In a key from JSON a time is text, and only a view's rows tell which text stands for one.
#pragma once

#include "pipeline/live/sorted_rows.h"

namespace freshet::live {

// Whether its JSON means this very key, whatever the rows are.
bool IsExactAsJson(const Value& key);

struct TypedKey {
  Value key;
  bool is_ambiguous = false;  // Several rows' keys are written so. This is the greatest.
};

// The key of the row that is written so. If there is none, it has times where the rows have them.
TypedKey WithTimesOf(SortedRows& rows, const Value& written);

}  // namespace freshet::live
