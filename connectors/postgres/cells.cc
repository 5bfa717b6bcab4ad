#include "connectors/postgres/cells.h"

#include <absl/strings/ascii.h>

#include <cmath>
#include <map>

#include "connectors/formats/parse_all.h"
#include "dbsp/value/compare.h"

namespace freshet::postgres {
namespace {

// Its zone is UTC if it has one, and its fraction lacks the zeros at the end.
std::optional<Timestamp> ParseTimestamp(std::string_view text) {
  std::array<char, 27> full = std::to_array("0000-00-00 00:00:00.000000");
  if (text.ends_with("+00")) text.remove_suffix(3);
  if (text.size() >= full.size() || text.ends_with("BC")) return std::nullopt;
  text.copy(full.data(), text.size());
  return Timestamp::Parse(full.data());
}

template <class Scalar>
Value OrText(const std::optional<Scalar>& scalar, std::string_view text) {
  return scalar ? Value::Of(*scalar) : Value::Text(text);
}

// A double holds 15 digits for sure.
bool HasLongNumber(std::string_view json) {
  int run = 0;
  return std::ranges::any_of(json, [&](char c) {
    run = absl::ascii_isdigit(c) || c == '.' ? run + 1 : 0;
    return run > 16;
  });
}

// `written` is the same value, with its fractions as text.
void RestoreDigits(Value& value, const Value& written) {
  if (value.is_double() && written.is_text()) {
    const Value exact = OrText(Decimal::Parse(written.as_text()), written.as_text());
    const bool is_short = !HasLongNumber(written.as_text());
    if (!is_short && !Equal(exact, value)) value = exact;
  } else if (value.has_items() && value.SameTypeAndSize(written)) {
    for (size_t i = 0; Value & item : value.Edit()) RestoreDigits(item, written[i++]);
  }
}

}  // namespace

absl::StatusOr<CellType> CellType::Of(int64_t oid, Connection& sql) {
  static const std::map<int64_t, Type> kBuiltIn = {
      {16, Type::kBool},        {20, Type::kInt},        {21, Type::kInt},
      {23, Type::kInt},         {25, Type::kText},       {26, Type::kInt},
      {114, Type::kObject},     {700, Type::kDouble},    {701, Type::kDouble},
      {1043, Type::kText},      {1082, Type::kDate},     {1114, Type::kTimestamp},
      {1184, Type::kTimestamp}, {1186, Type::kInterval}, {1700, Type::kDecimal},
      {3802, Type::kObject}};
  if (kBuiltIn.contains(oid)) return CellType{kBuiltIn.at(oid)};
  ASSIGN_OR_RETURN(const Rows rows,
                   sql.Query("SELECT typbasetype, typoutput = 'array_out'::regproc, typelem,"
                             " typdelim FROM pg_type WHERE oid = $1",
                             {{Cat(oid)}}));
  if (rows.empty()) return absl::UnavailableError("a column's type has been dropped");
  const std::vector<std::string>& type = rows[0];
  if (type[0] != "0") return Of(std::stoll(type[0]), sql);
  if (type[1] != "t") return CellType{.delimiter = type[3][0]};
  ASSIGN_OR_RETURN(const CellType element, Of(std::stoll(type[2]), sql));
  return CellType{Type::kList, type[3][0], std::make_shared<CellType>(element)};
}

Value CellReader::Read(const CellType& type, std::string_view text) {
  switch (type.type) {
    case Type::kBool:
      return Value::Bool(text == "t");
    case Type::kInt: {
      const std::optional<int64_t> number = ParseAll<int64_t>(text);
      return number ? Value::Int(*number) : Value::Text(text);
    }
    case Type::kDouble: {
      const std::optional<double> number = ParseAll<double>(text);
      return number && std::isfinite(*number) ? Value::Double(*number) : Value::Text(text);
    }
    case Type::kDecimal:
      return OrText(Decimal::Parse(text), text);
    case Type::kTimestamp:
      return OrText(ParseTimestamp(text), text);
    case Type::kDate:
      return OrText(Date::Parse(text), text);
    case Type::kInterval:
      return OrText(Interval::Parse(text), text);
    case Type::kObject:
      return ReadJson(text);
    case Type::kList:
      text.remove_prefix(std::min(text.find('{'), text.size()));  // Bounds, as in [0:1]={7,8}.
      return TakeArray(*type.element, text);
    default:
      return Value::Text(text);
  }
}

Value CellReader::ReadJson(std::string_view text) {
  padded_.assign(text).append(JsonReader::kPadding, ' ');
  if (!json_.Parse({padded_.data(), text.size()}).ok()) return Value::Text(text);
  Value value = json_.Root({});
  if (HasLongNumber(text)) RestoreDigits(value, json_.RootWithDigits());
  return value;
}

// From its `{` to its `}`.
Value CellReader::TakeArray(const CellType& element, std::string_view& text) {
  std::vector<Value> items;
  while (text.size() > 1 && text[0] != '}') {
    text.remove_prefix(1);
    if (text[0] == '}') break;
    items.push_back(text[0] == '{' ? TakeArray(element, text) : TakeElement(element, text));
  }
  if (!text.empty()) text.remove_prefix(1);
  return Value::List(items);
}

Value CellReader::TakeElement(const CellType& element, std::string_view& text) {
  if (text[0] != '"') {
    const std::array<char, 2> ends = {element.delimiter, '}'};
    const std::string_view bare = text.substr(0, text.find_first_of(ends.data(), 0, ends.size()));
    text.remove_prefix(bare.size());
    return bare == "NULL" ? kNull : Read(element, bare);
  }
  std::string unquoted;
  size_t at = 1;
  for (; at + 1 < text.size() && text[at] != '"'; ++at)
    unquoted += text[at] == '\\' ? text[++at] : text[at];
  text.remove_prefix(std::min(at + 1, text.size()));
  return Read(element, unquoted);
}

}  // namespace freshet::postgres
