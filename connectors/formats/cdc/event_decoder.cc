#include "connectors/formats/cdc/event_decoder.h"

#include <algorithm>

#include "dbsp/value/compare.h"
#include "expr/functions/coerce.h"

namespace freshet {
namespace {

constexpr size_t kEventEnvelopes = 5;  // wal2json has the most around a value.

// An old row that lacks its key says nothing of it.
bool ChangesKey(std::span<const expr::Path> key, const Value& before, const Value& after) {
  bool known = false;
  bool differs = false;
  for (const expr::Path& part : key) {
    const Value* old = part.First(before);
    const Value* now = part.First(after);
    if (old == nullptr) return false;
    known |= !old->is_null();
    differs |= !Equal(*old, now == nullptr ? kNull : *now);
  }
  return known && differs;
}

bool IsQualified(std::string_view full, std::string_view name, std::span<const Value> qualifiers) {
  if (!full.ends_with(name)) return false;
  full.remove_suffix(name.size());
  for (const Value& qualifier : qualifiers) {
    const std::string_view text = TextOf(qualifier);
    if (!text.empty() && full.ends_with('.') && full.substr(0, full.size() - 1).ends_with(text))
      full.remove_suffix(text.size() + 1);
  }
  return full.empty();
}

}  // namespace

EventDecoder::EventDecoder(const Format& format, const Targets& targets)
    : reader_(format.max_depth, kEventEnvelopes), destinations_(Destination::Of(targets)) {}

void EventDecoder::Apply(Batch& batch) {
  needed_ = batch.needed;
  for (Record& text : batch.records) {
    if (text.kind != Record::kRaw) {
      records_.push_back(std::move(text));
      continue;
    }
    const size_t first = records_.size();
    text_ = &text;
    written_.reset();
    if (const absl::Status status = Decode(text.raw); !status.ok()) {
      records_.resize(first);
      MarkUnreadable(Add(Record::kUnreadable), status);
    } else if (records_.size() == first || records_.back().kind == Record::kWarning) {
      Add(Record::kNothing);
    }
    records_.back().more = false;
  }
  batch.records.swap(records_);
  records_.clear();
}

Record& EventDecoder::Add(Record::Kind kind) {
  Record& record = records_.emplace_back();
  record.kind = kind;
  record.more = true;
  record.position = text_->position;
  record.raw = text_->raw;
  return record;
}

void EventDecoder::Mark(Record::Kind kind, Value id) { Add(kind).change.key = std::move(id); }

void EventDecoder::WarnOnce(const std::string& warning) {
  constexpr size_t kMostWarnings = 100;
  if (warned_.size() < kMostWarnings && warned_.insert(warning).second)
    Add(Record::kWarning).problem = warning;
}

absl::StatusOr<Value> EventDecoder::ReadObject(std::string_view text) {
  RETURN_IF_ERROR(reader_.Parse(text));
  Value root = reader_.Root({});
  if (!root.is_object()) return expr::Wanted("an object as the event", root);
  return root;
}

const Value& EventDecoder::Written() {
  if (!written_) written_ = reader_.RootWithDigits();
  return *written_;
}

const Destination* EventDecoder::Choose(std::string_view name,
                                        const std::function<bool(std::string_view)>& fits) {
  for (const Destination& each : destinations_) {
    if (each.spec == nullptr) table_name_ = name;
    if (each.takes_all || fits(each.name.as_text())) return &each;
  }
  Add(Record::kUnknownTable).problem = name;
  return nullptr;
}

absl::StatusOr<const Destination*> EventDecoder::Find(const Value& name,
                                                      std::span<const Value> qualifiers) {
  if (!name.is_text() && !destinations_[0].takes_all)
    return expr::Wanted("the name of the event's table", name);
  return Choose(TextOf(name), [&name, &qualifiers](std::string_view full) {
    return IsQualified(full, name.as_text(), qualifiers);
  });
}

Change& EventDecoder::AddChange(const Destination& table, Change::Op op, Value doc,
                                std::span<const expr::Path> key) {
  Record& record = Add(Record::kChange);
  table.Address(record, table_name_);
  Change& change = record.change;
  change.op = op;
  change.doc = std::move(doc);
  change.keyed = !key.empty() && change.doc.is_object();
  if (!change.keyed) return change;
  std::vector<Value> parts;
  for (const expr::Path& part : key) {
    const Value* found = part.First(change.doc);
    parts.push_back(found == nullptr ? kNull : *found);
  }
  change.key = PackKey(parts);
  return change;
}

void EventDecoder::Emit(const Destination& table, Event event) {
  const bool declares_key = table.spec != nullptr && !table.spec->key.empty();
  if (declares_key || (table.spec != nullptr && table.spec->append_only)) event.key.clear();
  const std::span<const expr::Path> key = declares_key ? table.spec->key : event.key;
  const bool is_bag = key.empty() && table.spec != nullptr;
  if (event.op == Change::kUpdate && event.before.is_object() &&
      (is_bag || ChangesKey(key, event.before, event.row))) {
    if (is_bag && event.unchanged.is_bool()) event.row = Overlaid(event.before, event.row);
    for (const Value& name : ItemsOf(is_bag ? event.unchanged : kNull))
      event.row.Set(name, FieldOf(event.before, name));
    AddChange(table, Change::kDelete, std::move(event.before), event.key).moves = !is_bag;
    event.op = Change::kUpsert;
  }
  Change& change = AddChange(table, event.op, std::move(event.row), event.key);
  change.moves = event.may_move && !is_bag;
  if (!is_bag) change.unchanged = std::move(event.unchanged);
  if (table.spec == nullptr) records_.back().before = std::move(event.before);
}

std::vector<expr::Path> EventDecoder::KeyNamed(const Value& names) {
  std::vector<expr::Path> key;
  for (const Value& name : ItemsOf(names)) key.push_back(expr::Path::Field(TextOf(name)));
  return key;
}

Value EventDecoder::Overlaid(Value row, const Value& old) {
  if (!row.is_object() || !old.is_object()) return row;
  for (size_t i = 0; i < old.items().size(); ++i) row.Set(old.shape().names()[i], old[i]);
  return row;
}

}  // namespace freshet
