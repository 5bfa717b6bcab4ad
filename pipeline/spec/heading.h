// What is known of the fields of a table's or a view's documents before any is read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/located.h"
#include "expr/path/path.h"
#include "expr/sql_type.h"

namespace freshet {

struct Heading {
  struct Field {
    std::string name;
    expr::Path path;
    expr::SqlType type = expr::SqlType::kAny;
    expr::SqlType element = expr::SqlType::kAny;
    bool only_in_key = false;
  };

  std::vector<Field> fields;
  bool open = true;       // Documents may have other fields too.
  bool declared = false;  // Though open, it has declared columns.
  std::vector<expr::Path> key;
};

// A column that SQL takes on trust, as nothing says whether the documents have it.
struct ColumnUse {
  std::string relation;
  Value name;  // May be marked as in any case.
  Place place;
};

// Given the fields that the relation's documents have had: a warning, if it is not among them.
std::optional<std::string> WarningFor(const ColumnUse& use, const std::vector<std::string>& fields);

}  // namespace freshet
