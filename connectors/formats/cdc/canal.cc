// Canal's flat messages: many rows an event, every value as text, and the columns' JDBC types.

#include "connectors/formats/cdc/decoders.h"
#include "connectors/formats/cdc/event_decoder.h"
#include "expr/functions/coerce.h"

namespace freshet {
namespace {

// The constants of java.sql.Types.
enum JdbcType : int8_t {
  kJdbcBit = -7,
  kJdbcTinyInt = -6,
  kJdbcBigInt = -5,
  kJdbcNumeric = 2,
  kJdbcDecimal = 3,
  kJdbcInteger = 4,
  kJdbcSmallInt = 5,
  kJdbcFloat = 6,
  kJdbcReal = 7,
  kJdbcDouble = 8,
  kJdbcDate = 91,
  kJdbcTimestamp = 93,
};

absl::StatusOr<Value> FromJdbc(const Value& text, int64_t type, std::string_view mysql_type) {
  if (EqualInAnyCase(mysql_type, "json")) return ParseJson(text.as_text());
  switch (type) {
    case kJdbcBit:
    case kJdbcTinyInt:
    case kJdbcSmallInt:
    case kJdbcInteger:
    case kJdbcBigInt:
      return expr::ToNumber(text);
    case kJdbcNumeric:
    case kJdbcDecimal:
      return expr::ToDecimal(text);
    case kJdbcFloat:
    case kJdbcReal:
    case kJdbcDouble:
      return expr::ToDouble(text);
    case kJdbcDate:
      return expr::ToTime(Type::kDate, text);
    case kJdbcTimestamp:
      return expr::ToTime(Type::kTimestamp, text);
    default:
      return text;
  }
}

// What its type cannot hold, such as MySQL's date 0000-00-00, stays text. So does a column that the
// table declares as text.
Value TypedCanalRow(Value row, const Value& event, const TableSpec* table) {
  if (!row.is_object()) return row;
  const Value& types = FieldOf(event, "sqlType");
  const Value& mysql_types = FieldOf(event, "mysqlType");
  for (size_t i = 0; i < row.items().size(); ++i) {
    const Value name = row.shape().names()[i];
    const Value& type = FieldOf(types, name);
    if (!row[i].is_text() || !type.is_int() || DeclaredType(table, name) == Type::kText) continue;
    row.Edit()[i] =
        FromJdbc(row[i], type.as_int(), TextOf(FieldOf(mysql_types, name))).value_or(row[i]);
  }
  return row;
}

class CanalDecoder final : public EventDecoder {
 public:
  CanalDecoder(const Format& format, const Targets& targets) : EventDecoder(format, targets) {}

 private:
  absl::Status Decode(std::string_view text) override {
    ASSIGN_OR_RETURN(const Value event, ReadObject(text));
    const std::string_view type = TextOf(FieldOf(event, "type"));
    Change::Op op = Change::kUpsert;
    if (type == "TRUNCATE") {
      op = Change::kTruncate;
    } else if (type == "QUERY" || FieldOf(event, "isDdl").SameBits(Value::Bool(true))) {
      return absl::OkStatus();
    } else if (type == "UPDATE" || type == "DELETE") {
      op = type == "UPDATE" ? Change::kUpdate : Change::kDelete;
    } else if (type != "INSERT") {
      return expr::Wanted("INSERT, UPDATE or DELETE as the \"type\"", FieldOf(event, "type"));
    }
    ASSIGN_OR_RETURN(const Destination* table,
                     Find(FieldOf(event, "table"), {&FieldOf(event, "database"), 1}));
    if (table == nullptr) return absl::OkStatus();
    if (op != Change::kTruncate) return EmitRows(*table, op, event);
    Emit(*table, {op});
    return absl::OkStatus();
  }

  absl::Status EmitRows(const Destination& table, Change::Op op, const Value& written) {
    const Value& rows = FieldOf(written, "data");
    if (!rows.is_list()) return expr::Wanted("a list of rows as the \"data\"", rows);
    const std::span<const Value> old = ItemsOf(FieldOf(written, "old"));
    for (size_t i = 0; i < rows.items().size(); ++i) {
      Event event{.op = op,
                  .row = TypedCanalRow(rows[i], written, table.spec),
                  .key = KeyNamed(FieldOf(written, "pkNames"))};
      if (op == Change::kUpdate && i < old.size())
        event.before = Overlaid(event.row, TypedCanalRow(old[i], written, table.spec));
      Emit(table, std::move(event));
    }
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Transform> NewCanalDecoder(const Format& format, const Targets& targets) {
  return std::make_unique<CanalDecoder>(format, targets);
}

}  // namespace freshet
