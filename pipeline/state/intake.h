// The door of one table: checks a change, converts its declared columns and finds its key.
// The verdict never depends on which fields the views read.
#pragma once

#include "dbsp/function.h"
#include "dbsp/value/field_path.h"
#include "expr/json/fields.h"
#include "pipeline/change.h"
#include "pipeline/spec/spec.h"
#include "pipeline/state/engine_clock.h"

namespace freshet {

// Immutable, so any thread may use it.
class Intake {
 public:
  // `read` is what the views read of this table's documents. An append-only table that is not
  // `stored` needs no fingerprints. A `durable` one needs whole documents, whatever it keeps.
  Intake(TableSpec spec, const Fields& read, bool stored = true, bool durable = false,
         const ClockSource& clock = {});

  const TableSpec& spec() const { return spec_; }
  const Fields& kept() const { return kept_; }
  // What a source has to build of each document. It may build more.
  const Fields& needed() const { return needed_; }

  // NOT NULL and the need for a time are rules for what comes in, not for what `was_stored`.
  absl::Status Admit(Change& change, bool was_stored = false) const;
  // The time to which an admitted change moves the clock, if the clock follows this table.
  Timestamp EventTime(const Change& change) const {
    if (!followed_ || !change.writes()) return dbsp::kFirstClock;
    return followed_->Read(change.doc).value_or(dbsp::kFirstClock);
  }

 private:
  struct ColumnPlace {
    FieldPath path;
    bool in_key;  // Or around a part of it.
  };

  absl::Status ConvertColumns(Change& change, bool was_stored) const;
  absl::Status CheckTimes(const Change& change, bool was_stored) const;
  absl::Status ConvertKey(Value& key) const;
  absl::Status FindKey(Change& change) const;

  TableSpec spec_;
  bool stored_;
  Fields kept_;
  Fields needed_;
  std::vector<ColumnPlace> places_;  // By column.
  dbsp::FunctionPtr key_;            // Null for a bag.
  std::optional<TimeField> followed_;
};

// Cuts admitted documents down to what a table keeps. Immutable too.
class Trimmer {
 public:
  // Unless `wanted` is null, a keyed upsert for which it is false becomes a delete.
  explicit Trimmer(const Fields& kept, const expr::ExprPtr& wanted = nullptr);

  void Trim(Change& change, dbsp::Context& context) const;

 private:
  Projection kept_;
  dbsp::FunctionPtr wanted_;
};

}  // namespace freshet
