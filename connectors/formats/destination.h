// What a decoder knows of a table that it decodes for.
#pragma once

#include <vector>

#include "pipeline/runtime/module.h"
#include "pipeline/spec/wide_columns.h"

namespace freshet {

struct Destination {
  explicit Destination(const Target& target);
  // With no targets there is still one, which takes all and has no spec.
  static std::vector<Destination> Of(const Targets& targets);

  const Projection& NeededIn(std::span<const Projection* const> needed) const;
  // Makes the record a change for it, of the table that the stream calls `named`.
  void Address(Record& record, std::string_view named) const {
    record.change.table = table;
    record.kind = spec == nullptr ? Record::kUnknownTable : Record::kChange;
    if (spec == nullptr) record.problem = named;
  }

  Value name;
  bool takes_all;
  uint32_t table;
  const TableSpec* spec;
  WideColumns wide_columns;
};

// Of a top-level field, if the table declares it. There may be no table.
const Column* DeclaredColumn(const TableSpec* table, const Value& field);
inline std::optional<Type> DeclaredType(const TableSpec* table, const Value& field) {
  const Column* column = DeclaredColumn(table, field);
  return column == nullptr ? std::nullopt : std::optional(column->type);
}

// For a text that failed to decode. One that is blank is no fault.
void MarkUnreadable(Record& record, const absl::Status& cause);

}  // namespace freshet
