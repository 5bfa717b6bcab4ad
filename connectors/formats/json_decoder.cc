#include "connectors/formats/json_decoder.h"

#include <algorithm>
#include <array>

#include "expr/functions/coerce.h"
#include "expr/located.h"

namespace freshet {
namespace {

enum Member : uint8_t { kOp, kTable, kDoc, kKey, kView };
const std::array<Value, 5> kMembers = {Value::Text("op"), Value::Text("table"), Value::Text("doc"),
                                       Value::Text("key"), Value::Text("view")};

struct OpName {
  Value name;
  Record::Kind kind;
  Change::Op op = Change::kUpsert;
};
const std::array<OpName, 7> kOpNames = {{
    {Value::Text("upsert"), Record::kChange, Change::kUpsert},
    {Value::Text("delete"), Record::kChange, Change::kDelete},
    {Value::Text("insert"), Record::kChange, Change::kUpsert},
    {Value::Text("update"), Record::kChange, Change::kUpdate},
    {Value::Text("truncate"), Record::kChange, Change::kTruncate},
    {Value::Text("begin"), Record::kBegin},
    {Value::Text("commit"), Record::kCommit},
}};

absl::Status BadOp(const Value& op) {
  if (op.is_null())
    return Invalid("the change has no \"op\"; for a file of plain documents, write TABLE=FILE");
  if (!op.is_text()) return expr::Wanted("text as the \"op\"", op);
  std::vector<std::string> known;
  known.reserve(kOpNames.size());
  for (const OpName& each : kOpNames) known.emplace_back(each.name.as_text());
  return Invalid(UnknownName("op", op.as_text(), known));
}

}  // namespace

JsonDecoder::JsonDecoder(Format format, std::span<const TableSpec> tables,
                         std::optional<uint32_t> only_table, size_t max_depth)
    : format_(format),
      only_table_(only_table),
      reader_(max_depth, format == Format::kChanges ? 1 : 0) {
  for (const TableSpec& table : tables) {
    Target& target = targets_.emplace_back(Target{Value::Text(table.name), table.key.size()});
    for (const Column& column : table.columns) {
      if (!column.NeedsDigits()) continue;
      target.wide_columns.emplace_back(column.path.LeadingNames());
      for (size_t part = 0; part < target.key_size; ++part) {
        if (column.IsAt(table.key[part])) target.wide_key_parts.push_back(part);
      }
    }
  }
}

void JsonDecoder::Decode(Batch& batch) {
  if (needed_ != batch.needed) known_ = {};
  needed_ = batch.needed;
  for (Record& record : batch.records) {
    if (record.kind == Record::kRaw) Decode(record);
  }
}

void JsonDecoder::Decode(Record& record) {
  Parts parts;
  Stencil* stencil = known_.Read(record, parts);
  if (stencil == nullptr) {
    if (const absl::Status status = Parse(record, parts); !status.ok()) {
      record.kind = Record::kUnreadable;
      record.problem = MessageOf(status);
      return;
    }
    known_.Learn(record, [&] { return NewStencil(record); });
  }
  if (record.kind != Record::kChange) return;
  auto& [doc, key] = parts;
  record.change.doc = std::move(doc);
  record.change.keyed = !key.is_null();
  if (record.change.keyed) record.change.key = PackKey(KeyParts(key));
  if (!targets_[record.change.table].wide_columns.empty()) RestoreDigits(record, stencil);
}

Stencil JsonDecoder::NewStencil(const Record& record) const {
  if (format_ == Format::kJson) return Stencil(*needed_[record.change.table]);
  const auto name = [](Member member) { return kMembers[member].as_text(); };
  Stencil::Envelope envelope{.fixed = {name(kOp), name(kTable), name(kView)}};
  if (record.kind == Record::kChange)
    envelope.parts = {{name(kDoc), needed_[record.change.table]}, {name(kKey), &whole_}};
  return Stencil(std::move(envelope));
}

absl::Status JsonDecoder::Parse(Record& record, Parts& parts) {
  RETURN_IF_ERROR(reader_.Parse(record.raw));
  if (format_ == Format::kJson) {
    record.kind = Record::kChange;
    record.change.table = only_table_.value_or(0);
    parts[0] = reader_.Root(*needed_[record.change.table]);
    return absl::OkStatus();
  }
  if (!reader_.FindMembers(kMembers))
    return expr::Wanted("an object, one on each line", reader_.Root(whole_));
  const Value op = reader_.Member(kOp, whole_);
  const auto* known =
      std::ranges::find_if(kOpNames, [&](const OpName& each) { return each.name.SameBits(op); });
  if (known == kOpNames.end()) return BadOp(op);
  record.kind = known->kind;
  if (record.kind == Record::kChange) RETURN_IF_ERROR(FindTable(record));
  if (record.kind != Record::kChange) return absl::OkStatus();

  record.change.op = known->op;
  parts = {reader_.Member(kDoc, *needed_[record.change.table]), reader_.Member(kKey, whole_)};
  return absl::OkStatus();
}

absl::Status JsonDecoder::FindTable(Record& record) {
  if (only_table_) {
    record.change.table = *only_table_;
    return absl::OkStatus();
  }
  Value name = reader_.Member(kTable, whole_);
  if (name.is_null()) name = reader_.Member(kView, whole_);
  if (!name.is_text()) return expr::Wanted("a name as the \"table\"", name);
  const auto target = std::ranges::find_if(
      targets_, [&](const Target& each) { return Identical(each.name, name); });
  record.change.table = static_cast<uint32_t>(target - targets_.begin());
  if (target == targets_.end()) {
    record.kind = Record::kUnknownTable;
    record.problem = name.as_text();
  }
  return absl::OkStatus();
}

JsonDecoder::Parts JsonDecoder::WithDigits(const Record& record, Stencil* stencil) const {
  if (Parts parts; stencil != nullptr && stencil->Read(record.raw, parts, Fractions::kText))
    return parts;
  const Value root = reader_.RootWithDigits();
  if (format_ == Format::kJson) return {root};
  const auto member = [&](Member name) {
    const Value* found = root.Find(kMembers[name]);
    return found == nullptr ? kNull : *found;
  };
  return {member(kDoc), member(kKey)};
}

// A double holds 15 digits for sure. For a column that keeps more, the text is read again.
void JsonDecoder::RestoreDigits(Record& record, Stencil* stencil) const {
  std::optional<Parts> with_digits;
  const auto written = [&](Member member) -> const Value& {
    if (!with_digits) with_digits = WithDigits(record, stencil);
    return (*with_digits)[member == kDoc ? 0 : 1];
  };
  Change& change = record.change;
  const Target& target = targets_[change.table];
  for (const FieldPath& path : target.wide_columns) {
    const Value* number = path.Find(change.doc);
    if (number == nullptr || !number->is_double()) continue;
    if (const Value* digits = path.Find(written(kDoc))) *path.Edit(change.doc) = *digits;
  }
  for (const size_t part : target.wide_key_parts) {
    const std::span<const Value> parts = KeyParts(change.key);
    if (parts.size() != target.key_size || !parts[part].is_double()) continue;
    (change.key.is_list() ? change.key.Edit()[part] : change.key) = KeyParts(written(kKey))[part];
  }
}

}  // namespace freshet
