#include "pipeline/spec/column.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "dbsp/value/compare.h"
#include "expr/functions/coerce.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/text_list.h"

namespace freshet {
namespace {

// An array may have come with several dimensions.
absl::StatusOr<Value> ConvertItems(const Column& array, Value list) {
  const Column of_items = array.OfItems();
  for (Value& item : list.Edit()) {
    ASSIGN_OR_RETURN(item, (item.is_list() ? array : of_items).Convert(item));
  }
  return list;
}

}  // namespace

absl::StatusOr<Column> Column::Parse(const Located& name, const Located& type) {
  using enum expr::SqlType;
  // A list may be an array or JSON.
  static const std::map<std::string, std::pair<Type, expr::SqlType>> kTypes = {
      {"boolean", {Type::kBool, kBool}},       {"bool", {Type::kBool, kBool}},
      {"integer", {Type::kInt, kInt}},         {"int", {Type::kInt, kInt}},
      {"bigint", {Type::kInt, kBigInt}},       {"double", {Type::kDouble, kDouble}},
      {"float", {Type::kDouble, kDouble}},     {"decimal", {Type::kDecimal, kDecimal}},
      {"numeric", {Type::kDecimal, kDecimal}}, {"text", {Type::kText, kText}},
      {"string", {Type::kText, kText}},        {"timestamp", {Type::kTimestamp, kTimestamp}},
      {"date", {Type::kDate, kDate}},          {"interval", {Type::kInterval, kInterval}},
      {"list", {Type::kList, kAny}},           {"object", {Type::kObject, kJson}},
      {"json", {Type::kNull, kJson}},          {"jsonb", {Type::kNull, kJson}}};
  static const RE2 kSized(R"((?:decimal|numeric) *\( *(\d{1,4}) *(?:, *(\d{1,4}) *)?\))");

  Column column;
  ASSIGN_OR_RETURN(column.path, expr::ParseFieldOrPath(name, "a column"));
  if (!column.path.IsPlain() || column.path.is_root())
    return name.Refuse("a column's path holds field names only");
  const std::string word = absl::AsciiStrToLower(type.text);
  if (std::string scale; RE2::FullMatch(word, kSized, &column.precision, &scale)) {
    std::tie(column.type, column.in_sql) = kTypes.at("decimal");
    column.scale = scale.empty() ? 0 : std::stoi(scale);
    if (column.precision < 1 || column.precision > Decimal::kMaxDigits ||
        column.scale > column.precision) {
      return type.Refuse("a decimal has 1 to 38 digits, and no more than that after the point");
    }
    return column;
  }
  if (const auto found = kTypes.find(word); found != kTypes.end()) {
    std::tie(column.type, column.in_sql) = found->second;
    return column;
  }
  if (word.find('(') != word.npos && !word.ends_with(')')) {
    return type.Refuse("within { }, a type with a comma needs quotes: \"decimal(12,2)\"");
  }
  return type.Refuse(UnknownName("type", type.text, KeysOf(kTypes)));
}

bool Column::IsAt(const expr::Path& other) const {
  return other.IsPlain() &&
         std::ranges::equal(path.LeadingNames(), other.LeadingNames(), IsIdentical());
}

absl::StatusOr<Value> Column::Convert(const Value& value) const {
  if (value.is_null() || type == Type::kNull || Fits(value)) return value;
  if (value.is_list() && type == Type::kList) return ConvertItems(*this, value);
  switch (type) {
    case Type::kInt: {
      ASSIGN_OR_RETURN(const int64_t number, expr::ToInt(value));
      return Value::Int(number);
    }
    case Type::kDouble:
      return expr::ToDouble(value);
    case Type::kDecimal: {
      ASSIGN_OR_RETURN(Value number, expr::ToDecimal(value, scale));
      const Int128 units = number.as_decimal().units;
      if (units < PowerOfTen(precision) && units > -PowerOfTen(precision)) return number;
      return Invalid(Excerpt(value), " does not fit decimal(", precision, ",", scale.value_or(0),
                     ")");
    }
    case Type::kTimestamp:
    case Type::kDate:
    case Type::kInterval:
      return expr::ToTime(type, value);
    default:
      return expr::Wanted(TypeName(type), value);
  }
}

}  // namespace freshet
