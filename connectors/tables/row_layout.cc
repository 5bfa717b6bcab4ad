#include "connectors/tables/row_layout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "dbsp/value/compare.h"
#include "dbsp/value/hash.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/spec/templates.h"

namespace freshet {
namespace {

bool IsTopLevelField(const expr::Path& path) {
  return path.IsPlain() && path.segments().size() == 1;
}

Value DigestOf(const Value& value) {
  return Value::Text(absl::BytesToHexString(std::string(Fingerprint(value).as_text())));
}

absl::Status Clash(std::string_view field, std::string_view other) {
  return Invalid("the field ", Quote(field), " would share a column with ", other,
                 "; rename it in the view");
}

}  // namespace

absl::Status RowLayout::CheckInputs(const StageSpec& stage, const SinkInputs& inputs) {
  const std::string sink = Cat("stage ", Quote(stage.name), " keeps one table, so it ");
  if (inputs.carries.size() > 1)
    return stage.inputs[1].Refuse(sink, "takes one input; give each a stage");
  if (inputs.carries[0] == Carries::kDeltas && !IsChannel(stage.inputs[0].text))
    return absl::OkStatus();
  return stage.inputs[0].Refuse(sink, "reads a table or a view, which ",
                                Quote(stage.inputs[0].text), " is not");
}

RowLayout::RowLayout(const SinkInputs& inputs, Options options)
    : options_(options),
      is_bag_(inputs.key.empty()),
      has_digest_(is_bag_ || options.digests_key ||
                  !std::ranges::all_of(inputs.key, IsTopLevelField)) {
  for (const std::string& name : inputs.columns) ColumnFor(name);
  if (has_digest_) key_columns_.push_back(ColumnFor(kDigestColumn));
  for (size_t part = 0; !has_digest_ && part < inputs.key.size(); ++part) {
    const size_t column = ColumnFor(Unmarked(inputs.key[part].LeadingNames()[0]));
    if (std::ranges::count(key_columns_, column) != 0) continue;
    key_columns_.push_back(column);
    key_parts_.push_back(part);
  }
}

size_t RowLayout::ColumnFor(std::string_view name) {
  std::string compared(name);
  if (options_.ignores_case) absl::AsciiStrToLower(&compared);
  const auto [entry, is_new] = places_.try_emplace(std::move(compared), columns_.size());
  if (is_new) columns_.emplace_back(name);
  return entry->second;
}

std::vector<Value> RowLayout::KeyCells(const Delta& delta) const {
  if (has_digest_) return {DigestOf(is_bag_ ? delta.doc : delta.key)};
  std::vector<Value> cells;
  cells.reserve(key_parts_.size());
  for (const size_t part : key_parts_) cells.push_back(KeyParts(delta.key)[part]);
  return cells;
}

std::vector<Value> RowLayout::KeyOf(const TableRow& upsert) const {
  std::vector<Value> cells;
  cells.reserve(key_columns_.size());
  for (const size_t column : key_columns_) cells.push_back(upsert.cells[column]);
  return cells;
}

absl::Status RowLayout::Learn(const Shape& shape) {
  if (shape.id() == shape_id_) return absl::OkStatus();
  std::vector<size_t> places;
  for (const Value& name : shape.names()) {
    const size_t place = ColumnFor(name.as_text());
    if (has_digest_ && place == key_columns_[0]) return Clash(name.as_text(), "the row's digest");
    if (const auto other = std::ranges::find(places, place); other != places.end())
      return Clash(name.as_text(), Excerpt(shape.names()[other - places.begin()]));
    places.push_back(place);
  }
  shape_id_ = shape.id();
  places_by_slot_ = std::move(places);
  return absl::OkStatus();
}

absl::StatusOr<TableRow> RowLayout::RowOf(const Delta& delta) {
  if (!delta.doc.is_object())
    return Invalid("a row must be an object, not ", Excerpt(delta.doc), "; wrap it in the view");
  RETURN_IF_ERROR(Learn(delta.doc.shape()));
  TableRow row{std::vector<Value>(columns_.size()), is_bag_ ? delta.copies : 1};
  for (size_t slot = 0; slot < places_by_slot_.size(); ++slot)
    row.cells[places_by_slot_[slot]] = delta.doc[slot];

  std::vector<Value> key = KeyCells(delta);
  for (size_t i = 0; i < key.size(); ++i) {
    Value& cell = row.cells[key_columns_[i]];
    if (cell.is_null()) cell = key[i];
    if (!Equal(cell, key[i])) return Clash(columns_[key_columns_[i]], "one in another case");
  }
  return row;
}

absl::StatusOr<RowChanges> RowLayout::RowsOf(const StepResult& step) {
  RowChanges rows;
  for (const ViewChange& change : step.views) {
    for (const Delta& delta : change.deltas.deletes)
      rows.deletes.push_back({KeyCells(delta), is_bag_ ? delta.copies : 1});
    for (const Delta& delta : change.deltas.upserts) {
      ASSIGN_OR_RETURN(rows.upserts.emplace_back(), RowOf(delta));
    }
  }
  for (TableRow& row : rows.upserts) row.cells.resize(columns_.size());
  return rows;
}

}  // namespace freshet
