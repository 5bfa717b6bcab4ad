// The work that a data source may do for a table. The engine does all of it again, so a source can
// take any part.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "expr/json/fields.h"
#include "pipeline/spec/spec.h"

namespace freshet::plan {

struct Offer {
  // A document is not needed if it has the field, as text or a number like `value`, and fails this.
  struct Comparison {
    std::string field;
    std::string op;  // =, !=, <, <=, > or >=
    Value value;
  };

  std::vector<Comparison> selects;
  std::optional<std::vector<std::string>> fields;  // All that are read, in any case.
};

// For a table that gets only upserts, all from that source. `plans` are all that are maintained,
// and `kept` is what the table keeps.
Offer OfferFor(const TableSpec& table, std::span<const PlanPtr> plans, const Fields& kept);

}  // namespace freshet::plan
