#include "pipeline/state/intake.h"

#include <algorithm>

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

}  // namespace

Intake::Intake(TableSpec spec, const Fields& read, const expr::ExprPtr& wanted)
    : spec_(std::move(spec)) {
  if (wanted != nullptr) wanted_ = lower::TestFunction({wanted}, expr::MakeAnd({}));
  for (const expr::Path& part : spec_.key) plan::AddPath(part, Fields::All(), kept_fields_);
  kept_fields_.Add({}, read);
  kept_ = Projection(kept_fields_);
  needed_ = spec_.key.empty() ? Fields::All() : kept_fields_;  // Fingerprints need all.
  if (spec_.key.empty()) return;

  key_ = lower::DeclaredKey(spec_.key);

  for (const Column& column : spec_.columns) plan::AddPath(column.path, Fields::All(), needed_);
}

absl::Status Intake::ConvertColumns(Value& doc, bool key_only) const {
  for (const Column& column : spec_.columns) {
    const auto overlaps = [&](const expr::Path& part) {
      return plan::After(column.path, part) || plan::After(part, column.path);
    };
    if (key_only && std::ranges::none_of(spec_.key, overlaps)) continue;
    Value* value = column.path.Edit(doc);
    if (column.required && (value == nullptr || value->is_null()))
      return Invalid("column ", column.path.ToString(), " is NOT NULL, and has no value");
    if (value != nullptr) RETURN_IF_ERROR(ConvertInPlace(column, *value));
  }
  return absl::OkStatus();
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

absl::Status Intake::Admit(Change& change) const {
  if (change.op == Change::kTruncate) return absl::OkStatus();
  const bool deletes = change.op == Change::kDelete;
  if (change.keyed) {
    RETURN_IF_ERROR(ConvertKey(change.key));
    if (deletes) return absl::OkStatus();
  }
  if (!change.doc.is_object()) return expr::Wanted("an object as the document", change.doc);
  if (!spec_.columns.empty())
    RETURN_IF_ERROR(ConvertColumns(change.doc, deletes && key_ != nullptr));
  if (change.keyed) return absl::OkStatus();

  if (key_ == nullptr) {
    if (change.op == Change::kUpdate)
      return Invalid("an update needs a key, and the table has none; delete, then insert");
    change.key = Fingerprint(change.doc);
    return absl::OkStatus();
  }
  dbsp::Context context;
  const Value* key = key_->Call(change.doc, change.key, context);
  if (key == nullptr) return Invalid(context.failure);
  if (key != &change.key) change.key = *key;
  change.keyed = true;
  return absl::OkStatus();
}

void Intake::Trim(Change& change, dbsp::Context& context) const {
  if (change.op == Change::kDelete || change.op == Change::kTruncate) return;
  if (Value scratch; wanted_ != nullptr && change.keyed &&
                     !wanted_->Call(change.doc, scratch, context)->as_bool()) {
    change.op = Change::kDelete;
  } else if (!kept_.all() && &change.doc.shape() != &kept_.shape()) {
    change.doc = kept_.Apply(change.doc);
  }
}

}  // namespace freshet
