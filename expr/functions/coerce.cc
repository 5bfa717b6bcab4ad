#include "expr/functions/coerce.h"

#include "dbsp/value/compare.h"
#include "expr/functions/function.h"
#include "expr/json/careful_reader.h"
#include "expr/json/writer.h"

namespace freshet::expr {
namespace {

// Text is read digit by digit, never through a double.
std::optional<Int128> WholeOf(const Value& value) {
  const Result exact = ToDecimal(value);
  return exact.ok() ? exact->as_decimal().AsWhole() : std::nullopt;
}

template <class Time>
Result ParseTime(const Value& value, std::string_view wanted) {
  const std::optional<Time> time = value.is_text() ? Time::Parse(value.as_text()) : std::nullopt;
  if (!time) return Wanted(wanted, value);
  return Value::Of(*time);
}

Result CastToInt(const Arguments& args) {
  const std::optional<Int128> whole = WholeOf(args[0]);
  if (!whole) return Wanted("an integer", args[0]);
  const auto narrow = static_cast<int64_t>(*whole);
  return *whole == narrow ? Value::Int(narrow) : Value::Of(Decimal{*whole, 0});
}

auto Demand(Type type) {
  return [type](const Arguments& args) -> Result {
    if (args[0].type() != type) return Wanted(TypeName(type), args[0]);
    return args[0];
  };
}

auto CastToTime(Type type) {
  return [type](const Arguments& args) { return ToTime(type, args[0]); };
}

}  // namespace

absl::Status Wanted(std::string_view what, const Value& got) {
  if (got.is_null()) return Invalid("expected ", what, ", got null or nothing");
  return Invalid("expected ", what, ", got ", TypeName(got.type()), " ", Excerpt(got));
}

Result ToNumber(const Value& value) {
  if (value.is_number()) return value;
  if (value.is_text()) {
    if (Result number = ParseNumber(value.as_text()); number.ok()) return number;
  }
  return Wanted("a number", value);
}

absl::StatusOr<int64_t> ToInt(const Value& value) {
  if (value.is_int()) return value.as_int();
  const std::optional<Int128> whole = WholeOf(value);
  if (!whole || *whole != static_cast<int64_t>(*whole)) return Wanted("a 64-bit integer", value);
  return static_cast<int64_t>(*whole);
}

Result ToDecimal(const Value& value, std::optional<int> scale) {
  std::optional<Decimal> exact;
  if (value.is_double()) {
    exact = Decimal::FromDouble(value.as_double(), scale);
  } else if (value.is_number()) {
    exact = Decimal::Parse(ScalarText(value), scale);
  } else if (value.is_text()) {
    exact = Decimal::Parse(value.as_text(), scale);
  }
  if (!exact) return Wanted("a number of at most 38 digits", value);
  return Value::Of(*exact);
}

Result ToDouble(const Value& value) {
  ASSIGN_OR_RETURN(const Value number, ToNumber(value));
  return Value::Double(number.ToDouble());
}

Result ToText(const Value& value) {
  if (value.is_text()) return value;
  if (!value.is_number() && !value.is_time()) return Wanted("text", value);
  return Value::Text(ScalarText(value));
}

Result ToTime(Type type, const Value& value) {
  if (value.type() == type) return value;
  if (type == Type::kDate) return ParseTime<Date>(value, "a date such as 2026-01-31");
  if (type == Type::kInterval)
    return ParseTime<Interval>(value, "an interval such as P1DT2H or 90 minutes");
  if (value.type() == Type::kDate) return Value::Of(Timestamp{InstantOf(value)});
  return ParseTime<Timestamp>(value, "a timestamp such as 2026-01-31T09:00:00Z");
}

absl::StatusOr<int> CompareTimes(const Value& a, const Value& b) {
  const bool lengths = a.type() == Type::kInterval || b.type() == Type::kInterval;
  ASSIGN_OR_RETURN(const Value first, ToTime(lengths ? Type::kInterval : Type::kTimestamp, a));
  ASSIGN_OR_RETURN(const Value second, ToTime(first.type(), b));
  return Compare(first, second);
}

std::vector<Function> CastFunctions() {
  using F = Function;
  return {
      F::Unary("@bool", F::kScalar, Demand(Type::kBool), F::kGivesBool | F::kSafeOnBools),
      F::Unary("@dict", F::kScalar, Demand(Type::kObject)),
      F::Unary("@int", F::kScalar, CastToInt),
      F::Unary("@float", F::kScalar, [](const Arguments& args) { return ToDouble(args[0]); }),
      F::Unary("@decimal", F::kScalar, [](const Arguments& args) { return ToDecimal(args[0]); }),
      F::Unary("@string", F::kScalar, [](const Arguments& args) { return ToText(args[0]); }),
      F::Unary("@timestamp", F::kScalar, CastToTime(Type::kTimestamp)),
      F::Unary("@date", F::kScalar, CastToTime(Type::kDate)),
      F::Unary("@interval", F::kScalar, CastToTime(Type::kInterval)),
  };
}

}  // namespace freshet::expr
