#include "connectors/formats/cdc/debezium_types.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <map>

#include "connectors/formats/lenient.h"
#include "expr/functions/coerce.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

constexpr std::string_view kPlaceholder = "__debezium_unavailable_value";
constexpr int64_t kMillis = 1000;
constexpr int64_t kNanos = 1'000'000'000;
constexpr int64_t kFirstDay = -719'162;  // Of the year 1.
constexpr int64_t kLastDay = 2'932'896;  // Of 9999.

std::optional<std::string> FromBase64(const Value& value) {
  const std::string_view text = TextOf(value);
  std::string bytes;
  if (text.empty() || text.size() % 4 != 0 || text.find('.') != text.npos ||
      !absl::Base64Unescape({text.data(), text.size()}, &bytes) || bytes.empty())
    return std::nullopt;
  return bytes;
}

// The bytes are the units, in two's complement, highest first.
absl::StatusOr<Value> Base64Decimal(const Value& value, int64_t scale) {
  const std::optional<std::string> bytes = FromBase64(value);
  if (!bytes) return expr::Wanted("a decimal in base64", value);
  Uint128 units = (static_cast<uint8_t>((*bytes)[0]) & 0x80) != 0 ? ~Uint128{0} : 0;
  for (const char byte : *bytes) units = units << 8 | static_cast<uint8_t>(byte);
  std::optional<Decimal> number;
  if (bytes->size() <= sizeof(units) && std::abs(scale) <= Decimal::kMaxDigits)
    number =
        Decimal::Make(static_cast<Int128>(units), static_cast<int>(std::max<int64_t>(scale, 0)));
  if (number && scale < 0) number = number->Times({PowerOfTen(static_cast<int>(-scale))});
  if (!number) return Invalid("the decimal ", Excerpt(value), " has more than 38 digits");
  return Value::Of(*number);
}

Int128 MicrosOf(int64_t count, int64_t per_second) {
  const Int128 scaled = Int128{count} * kMicrosPerSecond;
  return scaled / per_second - (scaled % per_second < 0 ? 1 : 0);
}

// PostgreSQL's infinities come as numbers near the ends of their type.
absl::StatusOr<Value> InstantFrom(const Value& value, int64_t per_second) {
  constexpr int64_t kInfinite = 9'223'372'036'000'000'000;
  constexpr int64_t kInfiniteDays = 2'147'000'000;
  const bool is_date = per_second == 0;
  if (!value.is_int())
    return expr::Wanted(is_date ? "a number of days" : "a time as a number", value);
  const int64_t count = value.as_int();
  if (const int64_t bound = is_date ? kInfiniteDays : kInfinite; count >= bound || count <= -bound)
    return Value::Text(count > 0 ? "infinity" : "-infinity");
  const Int128 micros = is_date ? Int128{count} * kMicrosPerDay : MicrosOf(count, per_second);
  if (micros < Int128{kFirstDay} * kMicrosPerDay || micros >= Int128{kLastDay + 1} * kMicrosPerDay)
    return Invalid("the time ", count, " lies outside the years 1 to 9999");
  return is_date ? Value::Of(Date{count}) : Value::Of(Timestamp{static_cast<int64_t>(micros)});
}

// MySQL's times also run past a day, and below zero.
Value TimeOfDay(int64_t count, int64_t per_second) {
  constexpr int64_t kHour = 3600 * kMicrosPerSecond;
  const Int128 micros = MicrosOf(count, per_second);
  const Int128 length = micros < 0 ? -micros : micros;
  const auto hours = static_cast<int64_t>(length / kHour);
  const std::string rest = Timestamp{static_cast<int64_t>(length % kHour)}.ToString();
  const size_t minutes = rest.find(':');
  return Value::Text(Cat(micros < 0 ? "-" : "", hours < 10 ? "0" : "", hours,
                         rest.substr(minutes, rest.size() - minutes - 1)));
}

absl::StatusOr<Value> ConvertParts(const DebeziumType& type, Value value,
                                   const std::function<const Value&()>& written) {
  if (type.kind == DebeziumType::kArray) {
    for (size_t i = 0; i < ItemsOf(value).size(); ++i) {
      ASSIGN_OR_RETURN(value.Edit()[i], type.parts[0].Convert(value[i], [&]() -> const Value& {
        return written()[i];
      }));
    }
    return value;
  }
  for (const DebeziumType& part : type.parts) {
    const Value* field = value.Find(part.field);
    if (field == nullptr) continue;
    absl::StatusOr<Value> converted =
        part.Convert(*field, [&]() -> const Value& { return FieldOf(written(), part.field); });
    if (!converted.ok())
      return Invalid("column ", part.field.as_text(), ": ", MessageOf(converted.status()));
    value.Set(part.field, *std::move(converted));
  }
  return value;
}

absl::StatusOr<Value> DeclaredDecimal(const Value& value, std::optional<int> scale,
                                      const std::string& setting) {
  if (value.is_object()) return DebeziumType{DebeziumType::kVariableDecimal}.Convert(value, {});
  if (setting == "text" || !FromBase64(value)) return value;
  if (setting.empty() && expr::ToNumber(value).ok()) {
    return Invalid(Excerpt(value),
                   " may be digits or base64; say which with the setting decimals: text or base64");
  }
  if (scale) return Base64Decimal(value, *scale);
  return Invalid(Excerpt(value),
                 " is base64, and the event has no schema to give its scale; declare the source's, "
                 "as in decimal(12,2)");
}

absl::StatusOr<Value> FromDebezium(const Value& value, const Column& declared,
                                   const DebeziumOptions& options) {
  if (value.is_null() || IsDebeziumPlaceholder(value)) return value;
  if (declared.type == Type::kList && value.is_list()) {
    Value list = value;
    for (Value& item : list.Edit()) {
      ASSIGN_OR_RETURN(item, FromDebezium(item, declared.OfItems(), options));
    }
    return list;
  }
  if (declared.type == Type::kDecimal)
    return DeclaredDecimal(value, declared.scale, options.decimals);
  if (declared.in_sql == expr::SqlType::kJson)
    return DebeziumType{DebeziumType::kJson}.Convert(value, {});
  if (!value.is_int()) return value;
  if (declared.type == Type::kDate) return InstantFrom(value, 0);
  if (declared.type == Type::kInterval) return Value::Of(Interval{.micros = value.as_int()});
  if (declared.type != Type::kTimestamp) return value;
  if (options.time_unit.empty()) {
    return Invalid("the event has no schema to give the unit of ", value.as_int(),
                   "; say it with the setting time-unit: ms, us or ns");
  }
  if (options.time_unit == "ms") return InstantFrom(value, kMillis);
  return InstantFrom(value, options.time_unit == "us" ? kMicrosPerSecond : kNanos);
}

}  // namespace

DebeziumType DebeziumType::Of(const Value& schema) {
  static const std::map<std::string_view, std::pair<Kind, int64_t>> kNamed = {
      {"Decimal", {kDecimal, 0}},
      {"VariableScaleDecimal", {kVariableDecimal, 0}},
      {"Date", {kDate, 0}},
      {"Timestamp", {kTimestamp, kMillis}},
      {"MicroTimestamp", {kTimestamp, kMicrosPerSecond}},
      {"NanoTimestamp", {kTimestamp, kNanos}},
      {"ZonedTimestamp", {kZonedTimestamp, 0}},
      {"IsoTimestamp", {kZonedTimestamp, 0}},
      {"Time", {kTimeOfDay, kMillis}},
      {"MicroTime", {kTimeOfDay, kMicrosPerSecond}},
      {"NanoTime", {kTimeOfDay, kNanos}},
      {"MicroDuration", {kDuration, kMicrosPerSecond}},
      {"Interval", {kInterval, 0}},
      {"Json", {kJson, 0}}};
  DebeziumType type{.field = Value::Text(TextOf(FieldOf(schema, "field")))};
  const std::string_view name = TextOf(FieldOf(schema, "name"));
  if (const auto named = kNamed.find(name.substr(name.rfind('.') + 1));
      named != kNamed.end() &&
      (name.starts_with("io.debezium.") || name.starts_with("org.apache.kafka.connect."))) {
    std::tie(type.kind, type.per_second) = named->second;
    if (const auto scale = expr::ToInt(FieldOf(FieldOf(schema, "parameters"), "scale")); scale.ok())
      type.scale = static_cast<int>(std::clamp<int64_t>(*scale, -1000, 1000));
    return type;
  }
  const Value* item = schema.Find("items");
  for (const Value& part :
       item == nullptr ? ItemsOf(FieldOf(schema, "fields")) : std::span(item, 1)) {
    if (DebeziumType inner = Of(part); inner.kind != kPlain) type.parts.push_back(std::move(inner));
  }
  if (!type.parts.empty()) type.kind = item == nullptr ? kStruct : kArray;
  return type;
}

absl::StatusOr<Value> DebeziumType::Convert(const Value& value,
                                            const std::function<const Value&()>& written) const {
  if (value.is_null() || IsDebeziumPlaceholder(value)) return value;
  switch (kind) {
    case kStruct:
    case kArray:
      return ConvertParts(*this, value, written);
    case kDecimal:
      if (!scale) return Invalid("its schema gives no scale");
      if (!value.is_number()) return Base64Decimal(value, *scale);
      return expr::ToDecimal(value.is_double() ? written() : value,
                             std::clamp(*scale, 0, Decimal::kMaxDigits));
    case kVariableDecimal: {
      ASSIGN_OR_RETURN(const int64_t own_scale, expr::ToInt(FieldOf(value, "scale")));
      return Base64Decimal(FieldOf(value, "value"), std::clamp<int64_t>(own_scale, -1000, 1000));
    }
    case kDate:
    case kTimestamp:
      return InstantFrom(value, per_second);
    case kZonedTimestamp:
    case kInterval:
      return expr::ToTime(kind == kInterval ? Type::kInterval : Type::kTimestamp, value)
          .value_or(value);
    case kTimeOfDay:
    case kDuration: {
      ASSIGN_OR_RETURN(const int64_t count, expr::ToInt(value));
      return kind == kDuration ? Value::Of(Interval{.micros = count})
                               : TimeOfDay(count, per_second);
    }
    case kJson:
      return value.is_text() ? ParseJson(value.as_text()).value_or(value) : value;
    default:
      return value;
  }
}

absl::Status ConvertDeclaredColumns(Value& row, std::span<const Column> columns,
                                    const DebeziumOptions& options) {
  for (const Column& column : columns) {
    Value* value = column.path.Edit(row);
    if (value == nullptr) continue;
    absl::StatusOr<Value> converted = FromDebezium(*value, column, options);
    if (!converted.ok())
      return Invalid("column ", column.path.ToString(), ": ", MessageOf(converted.status()));
    *value = *std::move(converted);
  }
  return absl::OkStatus();
}

// It takes the column's type: text, bytes, a map, or an array of text, numbers or UUIDs.
bool IsDebeziumPlaceholder(const Value& value) {
  static const std::string kAsBytes = absl::Base64Escape(std::string(kPlaceholder));
  static const std::string kAsMap = Cat("{\"", kPlaceholder, "\":\"", kPlaceholder, "\"}");
  constexpr std::string_view kAsUuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";
  if (!value.is_boxed()) return false;
  if (value.is_text())
    return value.as_text() == kPlaceholder || value.as_text() == kAsBytes ||
           value.as_text() == kAsMap;
  if (value.is_object()) return value.items().size() == 1 && TextOf(value[0]) == kPlaceholder;
  const std::span<const Value> items = ItemsOf(value);
  if (items.size() == 1)
    return TextOf(items[0]) == kAsUuid || (items[0].is_text() && IsDebeziumPlaceholder(items[0]));
  return std::ranges::equal(items, kPlaceholder, [](const Value& item, char byte) {
    return item.SameBits(Value::Int(byte));
  });
}

bool LooksLikeBase64Decimal(const Value& value) {
  return !value.is_boxed() && TextOf(value).ends_with('=') && FromBase64(value);
}

}  // namespace freshet
