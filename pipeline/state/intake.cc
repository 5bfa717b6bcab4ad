#include "pipeline/state/intake.h"

#include <algorithm>

#include "dbsp/value/compare.h"
#include "dbsp/value/hash.h"
#include "dbsp/value/shape.h"
#include "expr/functions/coerce.h"
#include "pipeline/lower/row_functions.h"
#include "pipeline/plan/demand.h"

namespace freshet {
namespace {

absl::Status ConvertInPlace(const Column& column, Value& value) {
  absl::StatusOr<Value> converted = column.Convert(value);
  if (!converted.ok())
    return Invalid("column ", column.path.ToString(), ": ", MessageOf(converted.status()));
  value = *std::move(converted);
  return absl::OkStatus();
}

// Whether what lies at the path is to be taken from the stored document.
bool LeavesUnchanged(const Change& change, const expr::Path& path) {
  if (change.unchanged.is_null()) return false;
  const Value& field = path.segments()[0].selectors[0].name;
  if (!change.unchanged.is_list()) return change.doc.Find(field) == nullptr;
  return std::ranges::any_of(change.unchanged.items(), [&](const Value& name) {
    return IsAnyCase(field) ? EqualInAnyCase(Unmarked(field), name.as_text())
                            : Identical(field, name);
  });
}

}  // namespace

Intake::Intake(TableSpec spec, const Fields& read, bool stored, bool durable,
               const ClockSource& clock)
    : spec_(std::move(spec)), stored_(stored) {
  for (const expr::Path& part : spec_.key) plan::AddPath(part, Fields::All(), kept_);
  kept_.Add({}, read);
  if (spec_.retention) plan::AddPath(spec_.retention->by.path(), Fields::All(), kept_);
  if (clock.kind == ClockSource::kTable && clock.table == spec_.name) {
    followed_.emplace(spec_.Resolve(clock.field));
    plan::AddPath(followed_->path(), Fields::All(), kept_);
  }
  const bool takes_fingerprints = spec_.key.empty() && stored;
  needed_ = takes_fingerprints || durable ? Fields::All() : kept_;
  for (const Column& column : spec_.columns) {
    plan::AddPath(column.path, Fields::All(), needed_);
    const auto overlaps = [&](const expr::Path& part) {
      return plan::After(column.path, part) || plan::After(part, column.path);
    };
    places_.push_back(
        {FieldPath(column.path.LeadingNames()), std::ranges::any_of(spec_.key, overlaps)});
  }
  if (!spec_.key.empty()) key_ = lower::DeclaredKey(spec_.key);
}

absl::Status Intake::ConvertColumns(Change& change, bool was_stored) const {
  Value& doc = change.doc;
  const bool key_only = change.op == Change::kDelete && key_ != nullptr;
  for (size_t i = 0; i < places_.size(); ++i) {
    if (key_only && !places_[i].in_key) continue;
    const Column& column = spec_.columns[i];
    const Value* value = places_[i].path.Find(doc);
    if (value == nullptr || value->is_null()) {
      if (column.required && !was_stored && !LeavesUnchanged(change, column.path))
        return Invalid("column ", column.path.ToString(), " is NOT NULL, and has no value");
    } else if (!column.Fits(*value)) {
      RETURN_IF_ERROR(ConvertInPlace(column, *places_[i].path.Edit(doc)));
    }
  }
  return absl::OkStatus();
}

// The clock never comes back, so one mistyped year would make every later row too late.
absl::Status Intake::CheckTimes(const Change& change, bool was_stored) const {
  const Value& doc = change.doc;
  const auto must_have = [&](const TimeField& time) {
    return (!was_stored && !LeavesUnchanged(change, time.path())) || time.IsIn(doc);
  };
  if (spec_.retention && must_have(spec_.retention->by)) {
    const TimeField& by = spec_.retention->by;
    if (const absl::StatusOr<Timestamp> time = by.Read(doc); !time.ok())
      return Invalid("rows are retained by ", by.path().ToString(), ": ", MessageOf(time.status()));
  }
  if (!followed_ || !must_have(*followed_)) return absl::OkStatus();
  const absl::StatusOr<Timestamp> time = followed_->Read(doc);
  if (time.ok() && time->micros <= WallClock().micros + kMicrosPerDay) return absl::OkStatus();
  return Invalid("the clock follows ", followed_->path().ToString(), ": ",
                 time.ok() ? Cat(time->ToString(), " is more than a day in the future")
                           : MessageOf(time.status()));
}

// A key that came with the change must equal the one that its document would give.
absl::Status Intake::ConvertKey(Value& key) const {
  if (spec_.columns.empty() || KeyParts(key).size() != spec_.key.size()) return absl::OkStatus();
  std::vector<Value> parts(KeyParts(key).begin(), KeyParts(key).end());
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Column& column : spec_.columns) {
      if (column.IsAt(spec_.key[i])) RETURN_IF_ERROR(ConvertInPlace(column, parts[i]));
    }
  }
  key = PackKey(parts);
  return absl::OkStatus();
}

absl::Status Intake::Admit(Change& change, bool was_stored) const {
  if (spec_.append_only && change.op != Change::kUpsert)
    return Invalid("the table is append_only, so nothing in it can be updated or deleted");
  if (spec_.append_only && change.keyed)
    return Invalid("the table is append_only, so a change cannot have a key");
  if (change.op == Change::kTruncate) return absl::OkStatus();

  if (change.keyed) {
    RETURN_IF_ERROR(ConvertKey(change.key));
    if (change.op == Change::kDelete) return absl::OkStatus();
  }
  if (!change.doc.is_object()) return expr::Wanted("an object as the document", change.doc);
  if (!spec_.columns.empty()) RETURN_IF_ERROR(ConvertColumns(change, was_stored));
  if ((spec_.retention || followed_) && change.writes())
    RETURN_IF_ERROR(CheckTimes(change, was_stored));
  if (key_ != nullptr) return FindKey(change);
  if (change.keyed) return absl::OkStatus();
  if (change.op == Change::kUpdate)
    return Invalid(
        "an update needs a key, and the table has none; give it one, or delete, then insert");
  if (stored_) change.key = Fingerprint(change.doc);
  return absl::OkStatus();
}

absl::Status Intake::FindKey(Change& change) const {
  dbsp::Context context;
  Value scratch;
  const Value* key = key_->Call(change.doc, scratch, context);
  if (change.keyed) {
    change.has_other_key = key == nullptr || !Equal(*key, change.key);
    return absl::OkStatus();
  }
  if (key == nullptr) return Invalid(context.failure);
  change.key = dbsp::Keep(key, scratch);
  change.keyed = true;
  return absl::OkStatus();
}

Trimmer::Trimmer(const Fields& kept, const expr::ExprPtr& wanted) : kept_(kept) {
  if (wanted != nullptr) wanted_ = lower::TestFunction({wanted}, expr::MakeAnd({}));
}

void Trimmer::Trim(Change& change, dbsp::Context& context) const {
  if (change.op == Change::kDelete || change.op == Change::kTruncate) return;
  if (Value scratch; wanted_ != nullptr && change.keyed &&
                     !wanted_->Call(change.doc, scratch, context)->as_bool()) {
    change.op = Change::kDelete;
  } else if (!kept_.all() && &change.doc.shape() != &kept_.shape()) {
    change.doc = kept_.Apply(change.doc);
  }
}

}  // namespace freshet
