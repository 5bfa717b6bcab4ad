// PostgreSQL's wal2json. In version 1 a text is a transaction; in version 2, a row or a mark.
// An update leaves out the large values that it did not change.

#include <algorithm>

#include "connectors/formats/cdc/decoders.h"
#include "connectors/formats/cdc/event_decoder.h"
#include "expr/functions/coerce.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

struct WalColumn {
  Value name;
  Value type;
  Value value;
};

// Version 1 has a list of names, one of types and one of values.
std::vector<WalColumn> ColumnsOfLists(const Value& owner, std::string_view prefix) {
  const std::span<const Value> names = ItemsOf(FieldOf(owner, Cat(prefix, "names")));
  const std::span<const Value> types = ItemsOf(FieldOf(owner, Cat(prefix, "types")));
  const std::span<const Value> values = ItemsOf(FieldOf(owner, Cat(prefix, "values")));
  std::vector<WalColumn> columns;
  for (size_t i = 0; names.size() == values.size() && i < names.size(); ++i)
    columns.push_back({names[i], i < types.size() ? types[i] : kNull, values[i]});
  return columns;
}

std::vector<WalColumn> WalColumns(const Value& change, bool old) {
  if (change.Find("kind") != nullptr)
    return old ? ColumnsOfLists(FieldOf(change, "oldkeys"), "key")
               : ColumnsOfLists(change, "column");
  std::vector<WalColumn> columns;
  for (const Value& each : ItemsOf(FieldOf(change, old ? "identity" : "columns")))
    columns.push_back({FieldOf(each, "name"), FieldOf(each, "type"), FieldOf(each, "value")});
  return columns;
}

// What cannot be read as its type, such as `infinity` or a date in another style, stays text.
Value FromPostgres(const Value& value, std::string_view type) {
  if (value.is_null() || type.ends_with(']')) return value;
  if (type.starts_with("numeric")) return expr::ToDecimal(value).value_or(value);
  if (type.starts_with("timestamp")) return expr::ToTime(Type::kTimestamp, value).value_or(value);
  if (type == "date") return expr::ToTime(Type::kDate, value).value_or(value);
  if (type.starts_with("interval")) return expr::ToTime(Type::kInterval, value).value_or(value);
  if (type == "real" || type == "double precision") return expr::ToDouble(value).value_or(value);
  if ((type == "json" || type == "jsonb") && value.is_text())
    return ParseJson(value.as_text()).value_or(value);
  return value;
}

class Wal2JsonDecoder final : public EventDecoder {
 public:
  Wal2JsonDecoder(const Format& format, const Targets& targets) : EventDecoder(format, targets) {}

 private:
  using WithDigits = std::function<const Value&()>;

  absl::Status Decode(std::string_view text) override {
    ASSIGN_OR_RETURN(const Value event, ReadObject(text));
    if (const Value& changes = FieldOf(event, "change"); changes.is_list()) {
      Mark(Record::kBegin);
      for (size_t i = 0; i < changes.items().size(); ++i) {
        RETURN_IF_ERROR(DecodeChange(
            changes[i], "kind", [&]() -> const Value& { return FieldOf(Written(), "change")[i]; }));
      }
      Mark(Record::kCommit);
      return absl::OkStatus();
    }
    const std::string_view action = TextOf(FieldOf(event, "action"));
    if (action != "B" && action != "C")
      return DecodeChange(event, "action", [&]() -> const Value& { return Written(); });
    Mark(action == "B" ? Record::kBegin : Record::kCommit, FieldOf(event, "xid"));
    return absl::OkStatus();
  }

  absl::Status DecodeChange(const Value& change, std::string_view member,
                            const WithDigits& written) {
    const std::string_view kind = TextOf(FieldOf(change, member));
    Event event;
    if (kind == "message" || kind == "M") return absl::OkStatus();
    if (kind == "update" || kind == "U") {
      event = {.op = Change::kUpdate, .unchanged = Value::Bool(true)};
    } else if (kind == "delete" || kind == "D") {
      event.op = Change::kDelete;
    } else if (kind == "truncate" || kind == "T") {
      event.op = Change::kTruncate;
    } else if (kind != "insert" && kind != "I") {
      return expr::Wanted(Cat("an insert, update, delete or truncate as the \"", member, "\""),
                          FieldOf(change, member));
    }
    ASSIGN_OR_RETURN(const Destination* table,
                     Find(FieldOf(change, "table"), {&FieldOf(change, "schema"), 1}));
    if (table == nullptr) return absl::OkStatus();
    event.row = RowOf(change, event.op == Change::kDelete, *table, written);
    if (event.op == Change::kUpdate) event.before = RowOf(change, true, *table, written);
    if (event.row.is_null() && event.op != Change::kTruncate)
      return Invalid("the change has no columns, or not one value for each name");
    // A key that is large and unchanged stands only among the old values.
    if (event.before.is_object()) event.row = WithMissing(event.row, event.before);
    const Value& key = FieldOf(change, "pk");
    event.key = KeyNamed(FieldOf(key, "pknames"));
    for (const Value& part : ItemsOf(key))
      event.key.push_back(expr::Path::Field(TextOf(FieldOf(part, "name"))));
    if (member == "kind" && event.row.is_object()) WarnOfNulls(table->spec, event);
    Emit(*table, std::move(event));
    return absl::OkStatus();
  }

  void WarnOfNulls(const TableSpec* table, const Event& event) {
    const bool is_bag = table != nullptr && table->key.empty() && event.key.empty();
    if (!is_bag || table->append_only || std::ranges::none_of(event.row.items(), &Value::is_null))
      return;
    WarnOnce(Cat("wal2json's format-version 1 leaves nulls out of an old row, so table ",
                 Quote(table->name), " will miss the updates and deletes of rows that have one; ",
                 "give it a key"));
  }

  static Value WithMissing(Value row, const Value& old) {
    for (const Value& name : old.shape().names()) {
      if (row.Find(name) == nullptr) row.Set(name, FieldOf(old, name));
    }
    return row;
  }

  // Null if it has no columns.
  static Value RowOf(const Value& change, bool old, const Destination& table,
                     const WithDigits& written) {
    const std::vector<WalColumn> columns = WalColumns(change, old);
    std::vector<WalColumn> with_digits;
    std::vector<Value> names;
    std::vector<Value> values;
    for (const auto& [name, type, value] : columns) {
      if (!name.is_text()) return kNull;
      const std::optional<Type> declared = DeclaredType(table.spec, name);
      const bool is_exact =
          value.is_double() && (TextOf(type).starts_with("numeric") || declared == Type::kDecimal);
      if (is_exact && with_digits.empty()) with_digits = WalColumns(written(), old);
      const Value& read = is_exact ? with_digits[names.size()].value : value;
      values.push_back(declared == Type::kText ? read : FromPostgres(read, TextOf(type)));
      names.push_back(name);
    }
    return names.empty() ? kNull : MakeObject(names, values);
  }
};

}  // namespace

std::unique_ptr<Transform> NewWal2JsonDecoder(const Format& format, const Targets& targets) {
  return std::make_unique<Wal2JsonDecoder>(format, targets);
}

}  // namespace freshet
