// Values in SQLite, which has only integers, doubles and text.
#pragma once

#include <string>

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet::sqlite {

// Null, or one of those three. A number that neither of the first two holds exactly is text.
Value AsStored(const Value& value);

// SQLite must find two keys the same exactly when Freshet does. So equal values get one spelling,
// and a column may not mix types that are stored alike, as `true` and `1` are.
struct KeyColumn {
  std::string name;
  int64_t types = 0;  // A bit for each that it has held.

  // Respells the cell, or fails with absl::InvalidArgumentError.
  absl::Status Admit(Value& cell);
};

}  // namespace freshet::sqlite
