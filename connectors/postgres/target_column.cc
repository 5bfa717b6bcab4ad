#include "connectors/postgres/target_column.h"

#include <algorithm>
#include <array>

#include "expr/json/writer.h"

namespace freshet::postgres {
namespace {

constexpr std::array<std::pair<Type, std::string_view>, 9> kSqlTypes = {{
    {Type::kBool, "boolean"},
    {Type::kInt, "bigint"},
    {Type::kDouble, "double precision"},
    {Type::kDecimal, "numeric"},
    {Type::kTimestamp, "timestamp with time zone"},
    {Type::kDate, "date"},
    {Type::kInterval, "interval"},
    {Type::kText, "text"},
    {Type::kObject, "jsonb"},
}};

void AppendElement(std::string_view text, std::string& array) {
  array += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') array += '\\';
    array += c;
  }
  array += '"';
}

std::string InputText(const Value& value, bool as_json) {
  if (!as_json && value.is_text()) return std::string(value.as_text());
  return !as_json && (value.is_number() || value.is_time()) ? ScalarText(value) : ToJson(value);
}

std::string ArrayLiteral(const Value& list, bool of_json) {
  std::string array = "{";
  for (const Value& item : list.items()) {
    if (array.size() > 1) array += ',';
    if (item.is_null()) {
      array += "NULL";
    } else if (item.is_list() && !of_json) {
      array += ArrayLiteral(item, false);
    } else {
      AppendElement(InputText(item, of_json), array);
    }
  }
  return array + '}';
}

}  // namespace

Type Holding(Type a, Type b) {
  const auto [low, high] = std::minmax(a, b);
  if (high >= Type::kList) return Type::kObject;
  if (low == Type::kNull || low == high) return high;
  if (low >= Type::kInt && high <= Type::kDecimal) return Type::kDecimal;
  return low == Type::kTimestamp && high == Type::kDate ? Type::kTimestamp : Type::kObject;
}

std::string_view SqlTypeOf(Type type) {
  const auto* found = std::ranges::find(kSqlTypes, type, &std::pair<Type, std::string_view>::first);
  return found == kSqlTypes.end() ? "text" : found->second;
}

std::optional<Type> TargetColumn::OwnType() const {
  const auto* found =
      std::ranges::find(kSqlTypes, type, &std::pair<Type, std::string_view>::second);
  return is_own && found != kSqlTypes.end() ? std::optional(found->first) : std::nullopt;
}

absl::Status TargetColumn::Append(const Value& cell, std::string& array) const {
  array += array.empty() ? '{' : ',';
  if (cell.is_null()) {
    array += "NULL";
    return absl::OkStatus();
  }
  const std::string text =
      is_array && cell.is_list() ? ArrayLiteral(cell, is_json) : InputText(cell, is_json);
  if (text.find('\0') != text.npos)
    return Invalid("PostgreSQL cannot store the character U+0000, which is in ", Excerpt(cell));
  AppendElement(text, array);
  return absl::OkStatus();
}

}  // namespace freshet::postgres
