#include "connectors/formats/json_decoder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "connectors/formats/destination.h"
#include "connectors/formats/known_lines.h"
#include "expr/functions/coerce.h"
#include "expr/json/writer.h"
#include "expr/located.h"

namespace freshet {
namespace {

enum Member : uint8_t { kOp, kTable, kDoc, kKey, kView, kTime };
const std::array<Value, 6> kMembers = {Value::Text("op"),   Value::Text("table"),
                                       Value::Text("doc"),  Value::Text("key"),
                                       Value::Text("view"), Value::Text("time")};

struct OpName {
  Value name;
  Record::Kind kind;
  Change::Op op = Change::kUpsert;
};
const std::array<OpName, 8> kOpNames = {{
    {Value::Text("upsert"), Record::kChange, Change::kUpsert},
    {Value::Text("delete"), Record::kChange, Change::kDelete},
    {Value::Text("insert"), Record::kChange, Change::kUpsert},
    {Value::Text("update"), Record::kChange, Change::kUpdate},
    {Value::Text("truncate"), Record::kChange, Change::kTruncate},
    {Value::Text("begin"), Record::kBegin},
    {Value::Text("commit"), Record::kCommit},
    {Value::Text("clock"), Record::kClock},
}};

absl::Status BadOp(const Value& op) {
  if (op.is_null())
    return Invalid(
        "the change has no \"op\"; plain documents need TABLE=FILE as an INPUT, `format: json` "
        "in a stage, or /v1/tables/NAME in a POST, and other streams the name of their format");
  if (!op.is_text()) return expr::Wanted("text as the \"op\"", op);
  if (op.as_text().size() == 1)
    return Invalid("unknown op ", Excerpt(op), "; for Debezium's events, name the format debezium");
  std::vector<std::string> known;
  known.reserve(kOpNames.size());
  for (const OpName& each : kOpNames) known.emplace_back(each.name.as_text());
  return Invalid(UnknownName("op", op.as_text(), known));
}

class JsonDecoder final : public Transform {
 public:
  JsonDecoder(const Format& format, const Targets& targets)
      : is_plain_(format.name == "json"),
        destinations_(Destination::Of(targets)),
        first_table_(std::ranges::min_element(destinations_, {}, &Destination::table)->table),
        reader_(format.max_depth, is_plain_ ? 0 : 1) {
    for (const Destination& each : destinations_) {
      lanes_.resize(std::max<size_t>(lanes_.size(), each.table - first_table_ + 1));
      lanes_[each.table - first_table_].destination = &each;
    }
  }

  void Apply(Batch& batch) override {
    for (const Destination& each : destinations_) {
      const Projection* needed = &each.NeededIn(batch.needed);
      if (std::exchange(lanes_[each.table - first_table_].needed, needed) != needed) known_ = {};
    }
    for (Record& record : batch.records) {
      if (record.kind == Record::kRaw) Decode(record);
    }
  }

 private:
  using Parts = std::array<Value, 2>;  // The document, or the clock's time; and the key.
  struct Lane {
    const Destination* destination = nullptr;
    const Projection* needed = nullptr;
  };

  const Lane& LaneOf(const Change& change) const { return lanes_[change.table - first_table_]; }
  bool HasChange(const Record& record) const {
    return record.kind == Record::kChange ||
           (record.kind == Record::kUnknownTable && destinations_[0].spec == nullptr);
  }
  const Projection& NeededOf(const Record& record) const { return *LaneOf(record.change).needed; }

  void Decode(Record& record) {
    Parts parts;
    Stencil* stencil = known_.Read(record, parts);
    if (stencil == nullptr) {
      if (const absl::Status status = Parse(record, parts); !status.ok())
        return MarkUnreadable(record, status);
      known_.Learn(record, [&] { return NewStencil(record); });
    }
    auto& [doc, key] = parts;
    if (record.kind == Record::kClock) record.change = {.op = Change::kClock, .doc = doc};
    if (!HasChange(record)) return;
    record.change.doc = std::move(doc);
    record.change.keyed = !key.is_null();
    if (record.change.keyed) record.change.key = PackKey(KeyParts(key));
    const bool has_own_key = record.change.keyed && record.kind == Record::kChange;
    if (has_own_key || !LaneOf(record.change).destination->wide_columns.empty())
      RestoreDigits(record, stencil);
  }

  Stencil NewStencil(const Record& record) const {
    if (is_plain_) return Stencil(NeededOf(record));
    const auto name = [](Member member) { return kMembers[member].as_text(); };
    Stencil::Envelope envelope{.fixed = {name(kOp), name(kTable), name(kView)}};
    if (HasChange(record))
      envelope.parts = {{name(kDoc), &NeededOf(record)}, {name(kKey), &whole_}};
    if (record.kind == Record::kClock) envelope.parts = {{name(kTime), &whole_}};
    return Stencil(std::move(envelope));
  }

  absl::Status Parse(Record& record, Parts& parts) {
    RETURN_IF_ERROR(reader_.Parse(record.raw));
    if (is_plain_) {
      destinations_[0].Address(record, "");
      parts[0] = reader_.Root(NeededOf(record));
      return absl::OkStatus();
    }
    if (!reader_.FindMembers(kMembers))
      return expr::Wanted("an object, one on each line", reader_.Root(whole_));
    const Value op = reader_.Member(kOp, whole_);
    const auto* known =
        std::ranges::find_if(kOpNames, [&](const OpName& each) { return each.name.SameBits(op); });
    if (known == kOpNames.end()) return BadOp(op);
    record.kind = known->kind;
    if (record.kind == Record::kClock) parts[0] = reader_.Member(kTime, whole_);
    if (record.kind == Record::kChange) RETURN_IF_ERROR(FindTable(record));
    if (!HasChange(record)) return absl::OkStatus();

    record.change.op = known->op;
    parts = {reader_.Member(kDoc, NeededOf(record)), reader_.Member(kKey, whole_)};
    return absl::OkStatus();
  }

  absl::Status FindTable(Record& record) {
    Value name = reader_.Member(kTable, whole_);
    if (name.is_null()) name = reader_.Member(kView, whole_);
    const auto found = std::ranges::find_if(destinations_, [&](const Destination& each) {
      return each.takes_all || Identical(each.name, name);
    });
    if (found != destinations_.end()) {
      found->Address(record, name.is_text() ? name.as_text() : "");
      return absl::OkStatus();
    }
    if (!name.is_text()) return expr::Wanted("a name as the \"table\"", name);
    record.kind = Record::kUnknownTable;
    record.problem = name.as_text();
    return absl::OkStatus();
  }

  Parts WithDigits(const Record& record, Stencil* stencil) const {
    if (Parts parts; stencil != nullptr && stencil->Read(record.raw, parts, Fractions::kText))
      return parts;
    const Value root = reader_.RootWithDigits();
    if (is_plain_) return {root};
    return {FieldOf(root, kMembers[kDoc]), FieldOf(root, kMembers[kKey])};
  }

  void RestoreDigits(Record& record, Stencil* stencil) const {
    std::optional<Parts> with_digits;
    const auto written = [&]() -> const Parts& {
      if (!with_digits) with_digits = WithDigits(record, stencil);
      return *with_digits;
    };
    Change& change = record.change;
    const Destination& destination = *LaneOf(change).destination;
    destination.wide_columns.RestoreDigits(change.doc,
                                           [&]() -> const Value& { return written()[0]; });
    destination.wide_columns.RestoreKeyDigits(change.key,
                                              [&]() -> const Value& { return written()[1]; });
  }

  bool is_plain_;  // A text is a document, to be upserted.
  std::vector<Destination> destinations_;
  uint32_t first_table_;
  std::vector<Lane> lanes_;  // By table, from the first of its own.
  KnownLines known_;         // For those projections.
  JsonReader reader_;
  const Projection whole_;
};

}  // namespace

std::unique_ptr<Transform> NewJsonDecoder(const Format& format, const Targets& targets) {
  return std::make_unique<JsonDecoder>(format, targets);
}

}  // namespace freshet
