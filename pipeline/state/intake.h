// The door of one table: checks a change, converts its declared columns and finds its key.
// The verdict never depends on which fields the views read.
#pragma once

#include "dbsp/function.h"
#include "expr/json/fields.h"
#include "pipeline/change.h"
#include "pipeline/spec/spec.h"

namespace freshet {

// Immutable, so any thread may use it.
class Intake {
 public:
  // `read` is what the views read of this table's documents.
  // Unless `wanted` is null, a keyed document for which it is false need not be kept.
  Intake(TableSpec spec, const Fields& read, const expr::ExprPtr& wanted = nullptr);

  const TableSpec& spec() const { return spec_; }
  const Fields& kept() const { return kept_fields_; }
  // What a source has to build of each document. It may build more.
  const Fields& needed() const { return needed_; }

  absl::Status Admit(Change& change) const;
  // Cuts an admitted document down to what is kept. An upsert that is not wanted becomes a delete.
  void Trim(Change& change, dbsp::Context& context) const;

 private:
  absl::Status ConvertColumns(Value& doc, bool key_only) const;
  absl::Status ConvertKey(Value& key) const;

  TableSpec spec_;
  Fields kept_fields_;
  Projection kept_;
  Fields needed_;
  dbsp::FunctionPtr key_;  // Null for a bag.
  dbsp::FunctionPtr wanted_;
};

}  // namespace freshet
