// Casts, each named for the type that it gives.

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <charconv>
#include <cmath>

#include "dbsp/value/decimal_math.h"
#include "expr/functions/characters.h"
#include "expr/functions/sql/calendar.h"
#include "expr/functions/sql/checks.h"
#include "expr/functions/sql/output.h"
#include "expr/json/careful_reader.h"
#include "expr/json/reader.h"

namespace freshet::expr {
namespace {

std::optional<Int128> NearestInteger(const Value& value) {
  if (value.is_int()) return value.as_int();
  if (value.is_bool()) return value.as_bool() ? 1 : 0;
  if (value.is_double())
    return static_cast<Int128>(std::rint(std::clamp(value.as_double(), -0x1p64, 0x1p64)));
  if (value.is_number()) return decimal::Rounded(value.as_decimal(), 0)->units;
  int64_t number = 0;
  if (value.is_text() &&
      absl::SimpleAtoi({value.as_text().data(), value.as_text().size()}, &number))
    return number;
  return std::nullopt;
}

auto SqlCastToInt(int bits) {
  return [bits](const Arguments& args) -> Result {
    const std::optional<Int128> number = NearestInteger(args[0]);
    const Int128 bound = Int128{1} << (bits - 1);
    if (!number || *number < -bound || *number >= bound)
      return Wanted(Cat("a ", bits, "-bit integer"), args[0]);
    return IntResult(*number);
  };
}

Result SqlCastToDouble(const Arguments& args) {
  if (args[0].is_number()) return Value::Double(args[0].ToDouble());
  std::string_view text = args[0].is_text() ? WithoutSpaces(args[0].as_text()) : "";
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number))
    return Wanted("a finite number that a double can hold", args[0]);
  return Value::Double(number);
}

absl::StatusOr<Decimal> ReadNumeric(const Value& value) {
  if (value.is_number()) return NumericOf(value);
  const std::optional<Decimal> number =
      value.is_text() ? ParseNumeric(WithoutSpaces(value.as_text())) : std::nullopt;
  if (!number) return Wanted("a number of at most 38 digits", value);
  return *number;
}

Result SqlCastToNumeric(const Arguments& args) {
  ASSIGN_OR_RETURN(const Decimal number, ReadNumeric(args[0]));
  if (args.size() == 1) return Value::Of(number);
  const int64_t precision = args[1].as_int();
  const int64_t scale = args.size() == 3 ? args[2].as_int() : 0;
  if (precision < 1 || precision > 1000 || scale < -1000 || scale > 1000)
    return OutOfRange("the precision or scale");
  const std::optional<Decimal> rounded = decimal::Rounded(number, scale);
  if (!rounded) return DecimalResult(rounded);
  const Int128 bound = PowerOfTen(static_cast<int>(
      std::clamp<int64_t>(precision - scale + rounded->scale, 0, Decimal::kMaxDigits)));
  if (rounded->units >= bound || rounded->units <= -bound)
    return Wanted(Cat("a number that fits numeric(", precision, ",", scale, ")"), args[0]);
  return Value::Of(*rounded);
}

Value SqlCastToText(const Arguments& args) {
  return args[0].is_text() ? args[0] : Value::Text(CastText(args[0]));
}

Result SqlCastToVarchar(const Arguments& args) {
  if (args.size() == 1) return SqlCastToText(args);
  if (args[1].as_int() < 1) return Wanted("a length of 1 or more", args[1]);
  return Value::Text(TextBetween(CastText(args[0]), 1, Int128{args[1].as_int()} + 1));
}

// Any start of a word will do, if it is the start of no other.
Result SqlCastToBool(const Arguments& args) {
  if (args[0].is_bool()) return args[0];
  if (args[0].is_int()) return Value::Bool(args[0].as_int() != 0);
  const std::string text = args[0].is_text() ? AsciiLower(WithoutSpaces(args[0].as_text())) : "";
  const auto is_start = [&](std::string_view word) { return word.starts_with(text); };
  const bool yes = std::ranges::any_of(std::array{"true", "yes", "on", "1"}, is_start);
  const bool no = std::ranges::any_of(std::array{"false", "no", "off", "0"}, is_start);
  if (yes == no) return Wanted("a boolean", args[0]);
  return Value::Bool(yes);
}

Result SqlCastToDate(const Arguments& args) {
  const absl::StatusOr<int64_t> instant = SqlInstant(args[0], Zone::kIgnored);
  if (!instant.ok()) return Wanted("a date such as 2026-01-31", args[0]);
  return DateResult(DayAndTime::Of(*instant).day - kEpochDay);
}

auto SqlCastToTimestamp(Zone zone) {
  return [zone](const Arguments& args) -> Result {
    ASSIGN_OR_RETURN(const int64_t instant, SqlInstant(args[0], zone));
    return TimestampResult(instant);
  };
}

// `digits` is the same JSON with each fraction as text. One too long for a decimal stays a double.
void MakeFractionsExact(Value& json, const Value& digits) {
  if (json.is_double() && digits.is_text()) {
    if (const std::optional<Decimal> exact = Decimal::Parse(digits.as_text()))
      json = Value::Of(*exact);
  } else if (json.has_items()) {
    const std::span<Value> items = json.Edit();
    for (size_t i = 0; i < items.size(); ++i) MakeFractionsExact(items[i], digits[i]);
  }
}

Result SqlCastToJsonb(const Arguments& args) {
  if (!args[0].is_text()) return args[0];
  const auto read = [&](Fractions fractions) {
    return ReadCarefully(args[0].as_text(), kDefaultMaxDepth, 0, fractions);
  };
  ASSIGN_OR_RETURN(Value json, read(Fractions::kDouble));
  ASSIGN_OR_RETURN(const Value digits, read(Fractions::kText));
  MakeFractionsExact(json, digits);
  return json;
}

// Takes an item of an array literal, and leaves the comma after it.
std::optional<Value> TakeArrayItem(std::string_view& rest) {
  while (!rest.empty() && absl::ascii_isspace(rest[0])) rest.remove_prefix(1);
  const bool quoted = rest.starts_with('"');
  const std::string_view stops = quoted ? "\"" : ",{}\"";
  std::string text;
  size_t kept = 0;  // Spaces at the end count only if they are quoted or escaped.
  bool literal = quoted;
  size_t i = quoted ? 1 : 0;
  for (; i < rest.size() && stops.find(rest[i]) == stops.npos; ++i) {
    const bool escaped = rest[i] == '\\';
    if (escaped && ++i == rest.size()) return std::nullopt;
    text += rest[i];
    literal = literal || escaped;
    if (quoted || escaped || !absl::ascii_isspace(rest[i])) kept = text.size();
  }
  if (quoted ? i++ == rest.size() : kept == 0) return std::nullopt;
  while (i < rest.size() && absl::ascii_isspace(rest[i])) ++i;
  rest.remove_prefix(i);
  text.resize(kept);
  return !literal && AsciiLower(text) == "null" ? Value() : Value::Text(text);
}

Result SqlCastToArray(const Arguments& args) {
  if (args[0].is_list()) return args[0];
  const auto malformed = [&] {
    return Wanted(R"(an array of one dimension, such as {1,"a b",NULL})", args[0]);
  };
  std::string_view rest = args[0].is_text() ? WithoutSpaces(args[0].as_text()) : "";
  if (!rest.starts_with('{') || !rest.ends_with('}')) return malformed();
  rest = rest.substr(1, rest.size() - 2);
  std::vector<Value> items;
  if (WithoutSpaces(rest).empty()) return Value::List(items);
  while (std::optional<Value> item = TakeArrayItem(rest)) {
    items.push_back(*std::move(item));
    if (rest.empty()) return Value::List(items);
    if (rest[0] != ',') break;
    rest.remove_prefix(1);
  }
  return malformed();
}

}  // namespace

std::vector<Function> SqlCastFunctions() {
  using enum SqlType;
  return {
      StrictFunction("int2", {kAny}, kInt, SqlCastToInt(16)),
      StrictFunction("int4", {kAny}, kInt, SqlCastToInt(32)),
      StrictFunction("int8", {kAny}, kBigInt, SqlCastToInt(64)),
      StrictFunction("float8", {kAny}, kDouble, SqlCastToDouble),
      CheckedFunction("numeric", {kAny, kInt, kInt}, kDecimal, SqlCastToNumeric, 2),
      SqlFunction("text", 1, 1, {kAny}, kText, SqlCastToText, Function::kStrict | Function::kSafe),
      CheckedFunction("array_text", {kArray}, kText,
                      [](const Arguments& args) { return Value::Text(ArrayText(args[0])); }),
      CheckedFunction("varchar", {kAny, kInt}, kText, SqlCastToVarchar, 1),
      StrictFunction("bool", {kAny}, kBool, SqlCastToBool),
      StrictFunction("date", {kAny}, kDate, SqlCastToDate),
      StrictFunction("timestamp", {kAny}, kTimestamp, SqlCastToTimestamp(Zone::kIgnored)),
      StrictFunction("timestamptz", {kAny}, kTimestamp, SqlCastToTimestamp(Zone::kHonoured)),
      StrictFunction("interval", {kAny}, kInterval,
                     [](const Arguments& args) { return ToTime(Type::kInterval, args[0]); }),
      StrictFunction("jsonb", {kAny}, kJson, SqlCastToJsonb),
      StrictFunction("array", {kAny}, kArray, SqlCastToArray),
  };
}

}  // namespace freshet::expr
