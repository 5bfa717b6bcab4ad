// Lists as arrays of one dimension, counted from 1.

#include "dbsp/value/compare.h"
#include "dbsp/value/decimal_math.h"
#include "expr/functions/characters.h"
#include "expr/functions/sql/calendar.h"
#include "expr/functions/sql/checks.h"
#include "expr/functions/sql/output.h"

namespace freshet::expr {
namespace {

// A null array has none.
absl::StatusOr<std::span<const Value>> ArrayItems(const Value& array) {
  if (array.is_null()) return std::span<const Value>();
  if (!array.is_list()) return Wanted("a list", array);
  return array.items();
}

Value ArrayLength(const Arguments& args) {
  const int64_t length = std::ssize(args[0].items());
  return length == 0 || args[1].as_int() != 1 ? Value() : Value::Int(length);
}

Result ArrayAppend(const Arguments& args) {
  ASSIGN_OR_RETURN(const auto items, ArrayItems(args[0]));
  return Value::Concatenated(items, args.last(1));
}

Result ArrayPrepend(const Arguments& args) {
  ASSIGN_OR_RETURN(const auto items, ArrayItems(args[1]));
  return Value::Concatenated(args.first(1), items);
}

Result ArrayCat(const Arguments& args) {
  ASSIGN_OR_RETURN(const auto first, ArrayItems(args[0]));
  ASSIGN_OR_RETURN(const auto second, ArrayItems(args[1]));
  return args[0].is_null() && args[1].is_null() ? Value() : Value::Concatenated(first, second);
}

Result ArrayRemove(const Arguments& args) {
  ASSIGN_OR_RETURN(const auto items, ArrayItems(args[0]));
  std::vector<Value> kept(items.begin(), items.end());
  std::erase_if(kept, [&](const Value& item) { return Equal(item, args[1]); });
  return args[0].is_null() ? Value() : Value::List(kept);
}

Result ArrayPosition(const Arguments& args) {
  ASSIGN_OR_RETURN(const auto items, ArrayItems(args[0]));
  if (items.empty()) return Value();
  if (args.size() == 3) RETURN_IF_ERROR(CheckSqlType(SqlType::kInt, args[2]));
  for (int64_t place = args.size() == 3 ? std::max<int64_t>(args[2].as_int(), 1) : 1;
       place <= std::ssize(items); ++place) {
    if (Equal(items[place - 1], args[1])) return Value::Int(place);
  }
  return Value();
}

// Nulls are left out, unless a third argument stands in for them.
Result ArrayToString(const Arguments& args) {
  if (args[0].is_null() || args[1].is_null()) return Value();
  ASSIGN_OR_RETURN(const auto items, ArrayItems(args[0]));
  RETURN_IF_ERROR(CheckSqlType(SqlType::kText, args[1]));
  const Value& stand_in = args.size() == 3 ? args[2] : kNull;
  std::string text;
  std::string_view separator;
  for (const Value& item : items) {
    if (item.is_null() && stand_in.is_null()) continue;
    if (item.is_list()) return Wanted("a list of one dimension", args[0]);
    const std::string shown = OutputText(item.is_null() ? stand_in : item);
    RETURN_IF_ERROR(args.evaluation.Expand(separator.size() + (item.is_null() ? shown.size() : 0)));
    text += std::exchange(separator, args[1].as_text());
    RETURN_IF_ERROR(Extend(text, shown));
  }
  return Value::Text(text);
}

Value ArraysOverlap(const Arguments& args) {
  return Value::Bool(std::ranges::any_of(args[0].items(), [&](const Value& a) {
    return !a.is_null() &&
           std::ranges::any_of(args[1].items(), [&](const Value& b) { return Equal(a, b); });
  }));
}

Value ArraySubscript(const Arguments& args) {
  const int64_t place = args[1].as_int();
  return place >= 1 && place <= std::ssize(args[0].items()) ? args[0][place - 1] : kNull;
}

// `next` gives nullopt beyond the range of the type, which is also beyond `last`.
Result SeriesOf(Value first, const Value& last, int direction, auto next, Evaluation& evaluation) {
  if (direction == 0) return Invalid("the step must not be zero");
  std::vector<Value> items;
  for (std::optional<Value> at = std::move(first); at && Compare(*at, last) * direction <= 0;
       at = next(*at)) {
    RETURN_IF_ERROR(evaluation.Expand(1));
    items.push_back(*at);
  }
  return Value::List(items);
}

std::optional<Value> IfInRange(const Result& result) {
  return result.ok() ? std::optional(*result) : std::nullopt;
}

Result SeriesOfTimes(const Arguments& args) {
  ASSIGN_OR_RETURN(const int64_t first, SqlInstant(args[0]));
  ASSIGN_OR_RETURN(const int64_t last, SqlInstant(args[1]));
  ASSIGN_OR_RETURN(const Interval step, SqlInterval(args[2]));
  const auto next = [&](const Value& at) {
    return IfInRange(ShiftInstant(InstantOf(at), step, 1));
  };
  return SeriesOf(Value::Of(Timestamp{first}), Value::Of(Timestamp{last}),
                  Sign<Int128>(step.Length(), 0), next, args.evaluation);
}

Result GenerateSeries(const Arguments& args) {
  if (args.size() == 3 && !args[0].is_number()) return SeriesOfTimes(args);
  for (const Value& number : args) RETURN_IF_ERROR(CheckSqlType(SqlType::kDecimal, number));
  ASSIGN_OR_RETURN(const Decimal first, NumericOf(args[0]));
  ASSIGN_OR_RETURN(const Decimal last, NumericOf(args[1]));
  ASSIGN_OR_RETURN(const Decimal step, NumericOf(args.size() == 3 ? args[2] : Value::Int(1)));
  const bool whole = std::ranges::all_of(args, &Value::is_int);
  const auto next = [&](const Value& at) {
    return IfInRange(whole ? IntResult(at.as_int() + step.units)
                           : DecimalResult(decimal::Sum(at.as_decimal(), step)));
  };
  return SeriesOf(whole ? args[0] : Value::Of(first), whole ? args[1] : Value::Of(last),
                  Sign<Int128>(step.units, 0), next, args.evaluation);
}

}  // namespace

std::vector<Function> SqlArrayFunctions() {
  using enum SqlType;
  return {
      CheckedFunction("array_length", {kArray, kInt}, kInt, ArrayLength),
      CheckedFunction(
          "cardinality", {kArray}, kInt,
          [](const Arguments& args) { return Value::Int(std::ssize(args[0].items())); }),
      SqlFunction("array_append", 2, 2, {kArray, kAny}, kArray, ArrayAppend),
      SqlFunction("array_prepend", 2, 2, {kAny, kArray}, kArray, ArrayPrepend),
      SqlFunction("array_cat", 2, 2, {kArray}, kArray, ArrayCat),
      SqlFunction("array_remove", 2, 2, {kArray, kAny}, kArray, ArrayRemove),
      SqlFunction("array_position", 2, 3, {kArray, kAny, kInt}, kInt, ArrayPosition),
      SqlFunction("array_to_string", 2, 3, {kArray, kText}, kText, ArrayToString),
      CheckedFunction("&&", {kArray, kArray}, kBool, ArraysOverlap),
      CheckedFunction("subscript", {kArray, kInt}, kAny, ArraySubscript),
      StrictFunction("generate_series", {kAny, kAny, kAny}, kArray, GenerateSeries, 1),
  };
}

}  // namespace freshet::expr
