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
      target.wide_columns.push_back(column.path);
      for (size_t part = 0; part < target.key_size; ++part) {
        if (column.IsAt(table.key[part])) target.wide_key_parts.push_back(part);
      }
    }
  }
}

void JsonDecoder::Decode(Batch& batch) {
  needed_ = batch.needed;
  const Record& first = batch.records.front();
  const Record& last = batch.records.back();
  if (first.kind == Record::kRaw && last.kind == Record::kRaw)
    reader_.Expect({first.raw.begin(), last.raw.end()});
  for (Record& record : batch.records) {
    if (record.kind == Record::kRaw) Decode(record);
  }
}

void JsonDecoder::Decode(Record& record) {
  record.kind = Record::kChange;
  absl::Status status = reader_.Parse(record.raw);
  if (status.ok() && format_ == Format::kChanges) {
    status = DecodeChange(record);
  } else if (status.ok()) {
    record.change.table = only_table_.value_or(0);
    record.change.doc = reader_.Root(*needed_[record.change.table]);
  }
  if (!status.ok()) {
    record.kind = Record::kUnreadable;
    record.problem = MessageOf(status);
  }
  if (record.kind == Record::kChange) RestoreDigits(record.change);
}

absl::Status JsonDecoder::DecodeChange(Record& record) {
  if (!reader_.FindMembers(kMembers))
    return expr::Wanted("an object, one on each line", reader_.Root(whole_));
  const Value op = reader_.Member(kOp, whole_);
  const auto* known =
      std::ranges::find_if(kOpNames, [&](const OpName& each) { return each.name.SameBits(op); });
  if (known == kOpNames.end()) return BadOp(op);
  record.kind = known->kind;
  if (record.kind == Record::kChange) RETURN_IF_ERROR(FindTable(record));
  if (record.kind != Record::kChange) return absl::OkStatus();

  Change& change = record.change;
  change.op = known->op;
  change.doc = reader_.Member(kDoc, *needed_[change.table]);
  if (const Value key = reader_.Member(kKey, whole_); !key.is_null()) {
    change.keyed = true;
    change.key = PackKey(KeyParts(key));
  }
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

// A double holds 15 digits for sure. For a column that keeps more, the text is read again.
void JsonDecoder::RestoreDigits(Change& change) const {
  Value with_digits;
  const auto written = [&](Member member) -> const Value& {
    if (with_digits.is_null()) with_digits = reader_.RootWithDigits();
    const Value* found =
        format_ == Format::kChanges ? with_digits.Find(kMembers[member]) : &with_digits;
    return found == nullptr ? kNull : *found;
  };
  const Target& target = targets_[change.table];
  for (const expr::Path& path : target.wide_columns) {
    const Value* number = path.First(change.doc);
    if (number == nullptr || !number->is_double()) continue;
    if (const Value* digits = path.First(written(kDoc))) *path.Edit(change.doc) = *digits;
  }
  for (const size_t part : target.wide_key_parts) {
    const std::span<const Value> parts = KeyParts(change.key);
    if (parts.size() != target.key_size || !parts[part].is_double()) continue;
    (change.key.is_list() ? change.key.Edit()[part] : change.key) = KeyParts(written(kKey))[part];
  }
}

}  // namespace freshet
