// The types that SQL can name: for casts, and for the columns of a table.
#pragma once

#include "pipeline/spec/column.h"
#include "pipeline/sql/bind/typed.h"
#include "pipeline/sql/syntax.h"

namespace freshet::sql {

absl::StatusOr<Typed> Cast(const Typed& value, const Syntax& type_name);
// The column has no path yet.
absl::StatusOr<Column> ColumnOfType(const Syntax& type_name);

}  // namespace freshet::sql
