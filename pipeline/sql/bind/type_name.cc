#include "pipeline/sql/bind/type_name.h"

#include <algorithm>
#include <array>
#include <map>

#include "expr/functions/coerce.h"

namespace freshet::sql {
namespace {

struct TypeWord {
  std::string_view name;  // As the parser gives it.
  SqlType type;
  Type stored;
  std::string_view cast;  // Empty if only a column can have the type.
};

constexpr std::array<TypeWord, 18> kTypeWords = {{
    {"bool", SqlType::kBool, Type::kBool, "bool"},
    {"int2", SqlType::kInt, Type::kInt, "int2"},
    {"int4", SqlType::kInt, Type::kInt, "int4"},
    {"int8", SqlType::kBigInt, Type::kInt, "int8"},
    {"numeric", SqlType::kDecimal, Type::kDecimal, "numeric"},
    {"float8", SqlType::kDouble, Type::kDouble, "float8"},
    {"double", SqlType::kDouble, Type::kDouble, "float8"},
    {"float4", SqlType::kDouble, Type::kDouble, ""},
    {"text", SqlType::kText, Type::kText, "text"},
    {"varchar", SqlType::kText, Type::kText, "text"},
    {"bpchar", SqlType::kText, Type::kText, ""},
    {"uuid", SqlType::kText, Type::kText, ""},
    {"date", SqlType::kDate, Type::kDate, "date"},
    {"timestamp", SqlType::kTimestamp, Type::kTimestamp, "timestamp"},
    {"timestamptz", SqlType::kTimestamp, Type::kTimestamp, "timestamptz"},
    {"interval", SqlType::kInterval, Type::kInterval, "interval"},
    {"jsonb", SqlType::kJson, Type::kNull, "jsonb"},
    {"json", SqlType::kJson, Type::kNull, "jsonb"},
}};

struct WrittenType : TypeWord {
  std::vector<int64_t> modifiers;
  bool is_array = false;
};

absl::StatusOr<WrittenType> ReadTypeName(const Syntax& written) {
  RETURN_IF_ERROR(written.RefuseAnyOf({{"setof", "SETOF"}, {"pct_type", "%TYPE"}}));
  const std::string name = written.Names("names").back();
  const auto* word = std::ranges::find(kTypeWords, name, &TypeWord::name);
  if (word == kTypeWords.end()) return written.Unsupported("the type ", name);
  if (written.List("array_bounds").size() > 1)
    return written.Unsupported("an array of several dimensions");
  WrittenType type{*word, {}, written.Has("array_bounds")};
  for (const Syntax& modifier : written.List("typmods")) {
    if (!modifier.Is("A_Const") || !modifier.Has("ival"))
      return written.Refuse("a type's size is a whole number");
    type.modifiers.push_back(modifier["ival"].Number("ival"));
  }
  if (type.type == SqlType::kDecimal && !type.modifiers.empty()) {
    if (type.modifiers.size() == 1) type.modifiers.push_back(0);
    const int64_t digits = type.modifiers[0];
    if (type.modifiers.size() > 2 || digits < 1 || digits > Decimal::kMaxDigits)
      return written.Refuse("a decimal has 1 to 38 digits");
  }
  const bool sized = type.type == SqlType::kDecimal || type.type == SqlType::kText ||
                     type.type == SqlType::kInterval;
  if (!sized && !type.modifiers.empty() && type.modifiers != std::vector<int64_t>{6})
    return written.Unsupported("a precision for ", name);
  return type;
}

// As in INTERVAL '3' MONTH. The parser gives the unit as a bit.
absl::StatusOr<Typed> IntervalOfUnit(const Typed& amount, std::span<const int64_t> modifiers) {
  static const std::map<int64_t, std::string_view> kUnits = {
      {1 << 1, "month"}, {1 << 2, "year"},    {1 << 3, "day"},
      {1 << 10, "hour"}, {1 << 11, "minute"}, {1 << 12, "second"}};
  const auto unit = kUnits.find(modifiers[0]);
  if (modifiers.size() > 1 || unit == kUnits.end() || !amount.quoted ||
      !expr::ToInt(amount.constant()).ok())
    return Invalid("an interval's fields are supported only as one unit after a whole number");
  return ReadAs(amount.At(expr::MakeLiteral(
                    Value::Text(Cat(amount.constant().as_text(), " ", unit->second)))),
                SqlType::kInterval);
}

ExprPtr CastOfScalar(const Typed& value, const WrittenType& type) {
  std::vector<ExprPtr> operands = {value.value};
  for (const int64_t modifier : type.modifiers)
    operands.push_back(expr::MakeLiteral(Value::Int(modifier)));
  if (type.type == SqlType::kDecimal) return SqlCall(type.cast, std::move(operands));
  if (type.type == SqlType::kJson && value.type == SqlType::kJson) return value.value;
  if (type.type != SqlType::kText) return SqlCall(type.cast, {value.value});
  operands[0] = AsText(value);
  return operands.size() == 1 ? operands[0] : SqlCall("varchar", {operands[0], operands[1]});
}

}  // namespace

absl::StatusOr<Typed> Cast(const Typed& value, const Syntax& type_name) {
  ASSIGN_OR_RETURN(const WrittenType type, ReadTypeName(type_name));
  if (type.cast.empty())
    return type_name.Refuse("a cast to ", type.name, " is not supported; use ", NameOf(type.type));
  if (type.type == SqlType::kInterval && !type.modifiers.empty())
    return type_name.Blame(IntervalOfUnit(value, type.modifiers));
  Typed cast{CastOfScalar(value, type), type.type};
  if (type.is_array) {
    cast = {ForEachItem(SqlCall("array", {value.value}),
                        CastOfScalar({CurrentItem(), value.element}, type)),
            SqlType::kArray, type.type};
  }
  if (!value.is_constant()) return cast;
  const absl::StatusOr<ExprPtr> result = FoldedOrFailure(cast.value);
  if (!result.ok() && value.quoted) return type_name.Blame(result.status());
  return cast.At(result.value_or(cast.value));
}

absl::StatusOr<Column> ColumnOfType(const Syntax& type_name) {
  ASSIGN_OR_RETURN(const WrittenType type, ReadTypeName(type_name));
  if (type.type == SqlType::kInterval && !type.modifiers.empty())
    return type_name.Unsupported("an interval with fields");
  Column column{.type = type.stored, .in_sql = type.type};
  if (type.type == SqlType::kDecimal && !type.modifiers.empty()) {
    if (type.modifiers[1] < 0 || type.modifiers[1] > type.modifiers[0])
      return type_name.Unsupported("a column whose scale is not from 0 to its precision");
    column.precision = static_cast<int>(type.modifiers[0]);
    column.scale = static_cast<int>(type.modifiers[1]);
  }
  if (type.is_array) {
    column.item_type = std::exchange(column.type, Type::kList);
    column.element = std::exchange(column.in_sql, SqlType::kArray);
  }
  return column;
}

}  // namespace freshet::sql
