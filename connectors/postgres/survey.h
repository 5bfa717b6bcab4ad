// What a database holds, for `describe`. It only reads.
#pragma once

#include <string>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet::postgres {

struct SurveyedTable {
  std::string name;  // As a table's `from`.
  std::vector<std::string> key;
  std::vector<Value> rows;  // As a source would give them.
};

// Each table that the role may read, with its first rows.
absl::StatusOr<std::vector<SurveyedTable>> Survey(const std::string& url, int64_t most_rows);

}  // namespace freshet::postgres
