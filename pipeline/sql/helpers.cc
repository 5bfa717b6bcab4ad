#include "pipeline/sql/helpers.h"

#include <algorithm>
#include <stdexcept>

#include "dbsp/value/shape.h"
#include "expr/functions/characters.h"
#include "expr/functions/coerce.h"
#include "expr/functions/function.h"
#include "expr/functions/sql/output.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/sql/layout.h"

namespace freshet::sql {
namespace {

using expr::Arguments;
using expr::Result;

Result Spelling(const Arguments& args) {
  std::string spelling;
  for (const Value& value : args) spelling += expr::SpellingOf(value);
  return Value::Text(spelling);
}

// [count, value] of a subquery's rows.
Result OnlyRow(const Arguments& args) {
  if (args[0].is_int() && args[0].as_int() > 1)
    return Invalid("more than one row returned by a subquery used as an expression");
  return args[1];
}

// [value, sorted list]: IN, in O(log n).
Result InSorted(const Arguments& args) {
  const std::span<const Value> items = args[1].items();
  if (std::ranges::binary_search(items, args[0], ValueLess())) return Value::Bool(true);
  return !items.empty() && items[0].is_null() ? kNull : Value::Bool(false);
}

// The three-valued OR of a list.
Result AnyTrue(const Arguments& args) {
  const std::span<const Value> truths = args[0].items();
  if (std::ranges::any_of(truths, &Value::as_bool)) return Value::Bool(true);
  return std::ranges::any_of(truths, &Value::is_null) ? kNull : Value::Bool(false);
}

// [value, list]: = ANY.
Result InList(const Arguments& args) {
  if (args[1].is_null()) return kNull;
  if (!args[1].is_list()) return expr::Wanted("an array", args[1]);
  Value found = Value::Bool(false);
  for (const Value& item : args[1].items()) {
    if (item.is_null() || args[0].is_null()) {
      found = kNull;
    } else if (Equal(item, args[0])) {
      return Value::Bool(true);
    }
  }
  return found;
}

// [value, text, readings...]: the reading that is of the value's kind, or else the text.
Result ReadingLike(const Arguments& args) {
  for (const Value& reading : args.subspan(2)) {
    const bool instants = reading.type() == Type::kTimestamp && args[0].type() == Type::kDate;
    if (reading.type() == args[0].type() || (reading.is_number() && args[0].is_number()) ||
        instants)
      return reading;
  }
  return args[1];
}

Result AtLeastDecimal(const Arguments& args) {
  return args[0].is_int() ? Value::Of(args[0].as_decimal()) : args[0];
}

Result AtLeastDouble(const Arguments& args) {
  return args[0].is_number() ? Value::Double(args[0].ToDouble()) : args[0];
}

Result DateOrTimestamp(const Arguments& args) {
  if (!args[0].is_text()) return args[0];
  const Result date = expr::ToTime(Type::kDate, args[0]);
  return date.ok() ? date : expr::ToTime(Type::kTimestamp, args[0]);
}

Result TimestampIfOne(const Arguments& args) {
  const std::optional<Timestamp> time =
      args[0].is_text() ? Timestamp::Parse(args[0].as_text()) : std::nullopt;
  return time ? Value::Of(*time) : args[0];
}

// jsonb's || takes a scalar as a list of one.
Result ListIfScalar(const Arguments& args) {
  return args[0].has_items() ? args[0] : Value::List(args);
}

// A JSON string keeps its quotes when it is cast to text, and a time in JSON is one.
Result QuotedIfText(const Arguments& args) {
  if (args[0].is_time()) return Value::Text(Cat("\"", expr::UnquotedJsonText(args[0]), "\""));
  return args[0].is_text() ? Value::Text(ToJson(args[0])) : args[0];
}

Result PartsOfInterval(const Arguments& args) {
  ASSIGN_OR_RETURN(const Value length, expr::ToTime(Type::kInterval, args[0]));
  const Interval parts = length.as_interval();
  return Value::List({Value::Int(parts.months), Value::Int(parts.days),
                      Value::Int(parts.micros)})[args[1].as_int()];
}

Result IntervalOfParts(const Arguments& args) {
  Interval parts;
  if (!std::ranges::all_of(args, &Value::is_int) ||
      __builtin_add_overflow(args[0].as_int(), 0, &parts.months) ||
      __builtin_add_overflow(args[1].as_int(), 0, &parts.days)) {
    return Invalid("the sum overflows");
  }
  parts.micros = args[2].as_int();
  return Value::Of(parts);
}

// Wraps a function of a list aggregate's members: the arguments of each, in order. The operands
// are the list, with each member's sort keys before its arguments, and an OrderingLiteral().
auto OfMembers(Result (*finish)(const std::vector<std::span<const Value>>&)) {
  return [finish](const Arguments& args) -> Result {
    if (args[0].items().empty()) return kNull;
    dbsp::Ordering ordering;
    for (const Value& key : args[1].items())
      ordering.push_back({key.as_text().starts_with("desc"), key.as_text().ends_with("first")});
    std::vector<Value> sorted(args[0].items().begin(), args[0].items().end());
    std::ranges::stable_sort(sorted, [&](const Value& a, const Value& b) {
      return dbsp::CompareKeys(ordering, a, b) < 0;
    });
    std::vector<std::span<const Value>> members;
    members.reserve(sorted.size());
    for (const Value& member : sorted) members.push_back(member.items().subspan(ordering.size()));
    return finish(members);
  };
}

Result ListOfMembers(const std::vector<std::span<const Value>>& members) {
  Value list = Value::BlankList(members.size());
  std::ranges::transform(members, list.Edit().begin(), [](auto member) { return member[0]; });
  return list;
}

Result TextOfMembers(const std::vector<std::span<const Value>>& members) {
  std::vector<Value> pieces;
  pieces.reserve(2 * members.size());
  size_t size = 0;
  for (const std::span<const Value>& member : members) {
    for (const size_t part : {1, 0}) {  // Its separator comes before it.
      if (part == 1 && (&member == members.data() || member[1].is_null())) continue;
      ASSIGN_OR_RETURN(pieces.emplace_back(), expr::ToText(member[part]));
      size += pieces.back().as_text().size();
    }
  }
  RETURN_IF_ERROR(expr::CheckTextSize(size));
  std::string text;
  text.reserve(size);
  for (const Value& piece : pieces) text += piece.as_text();
  return Value::Text(text);
}

Result ObjectOfMembers(const std::vector<std::span<const Value>>& members) {
  ObjectBuilder object;
  for (const std::span<const Value>& member : members) {
    ASSIGN_OR_RETURN(
        Value name, member[0].is_bool() ? Value::Text(ToJson(member[0])) : expr::ToText(member[0]));
    object.Set(std::move(name), member[1]);
  }
  return object.Finish();
}

// [named columns, part...]: each part is the name of such a column, or a document, whose fields
// get a number where their name is taken.
Result AllFields(const Arguments& args) {
  if (args.size() == 2 && args[1].is_object()) return args[1];
  FieldNames taken;
  for (const Value& name : args[0].shape().names()) taken.For(name.as_text());
  ObjectBuilder row;
  for (const Value& part : args.subspan(1)) {
    if (part.is_text()) row.Set(part, *args[0].Find(part));
    for (size_t i = 0; part.is_object() && i < part.items().size(); ++i)
      row.Set(Value::Text(taken.For(part.shape().names()[i].as_text())), part[i]);
  }
  return row.Finish();
}

Value FieldsWhere(const Value& object, auto keeps) {
  ObjectBuilder kept;
  for (size_t i = 0; i < object.items().size(); ++i) {
    if (keeps(object[i])) kept.Set(object.shape().names()[i], object[i]);
  }
  return kept.Finish();
}

// A missing field is NULL, so two rows that differ only in that are one.
Result WithoutNulls(const Arguments& args) {
  if (args[0].is_null()) return MakeObject({});
  return FieldsWhere(args[0], [](const Value& field) { return !field.is_null(); });
}

// [object, name], with the name in any case.
const Value* FieldNamedBy(const Arguments& args) {
  const Value* exact = args[0].Find(args[1]);
  return exact != nullptr ? exact : args[0].Find(InAnyCase(args[1].as_text()));
}

Result OneField(const Arguments& args) {
  const Value* field = FieldNamedBy(args);
  return field == nullptr ? kNull : *field;
}

Result WithoutField(const Arguments& args) {
  const Value* dropped = FieldNamedBy(args);
  return FieldsWhere(args[0], [&](const Value& field) { return &field != dropped; });
}

// [object, name, value, name, value...], where a name may be marked as in any case.
Result WithFields(const Arguments& args) {
  Value object = args[0];
  for (size_t i = 1; i < args.size(); i += 2)
    object.Set(object.Find(args[i]) != nullptr ? args[i] : Value::Text(Unmarked(args[i])),
               args[i + 1]);
  return object;
}

std::vector<expr::Function> Helpers() {
  using F = expr::Function;
  const auto helper = [](std::string name, std::function<Result(const Arguments&)> body,
                         int traits = F::kStrict) {
    return F::Eager(std::move(name), 0, F::kAny, std::move(body), traits);
  };
  constexpr int kPlain = F::kStrict | F::kSafe;
  return {
      helper("spelling", Spelling, F::kSafe),
      helper("only_row", OnlyRow, 0),
      helper("in_sorted", InSorted, kPlain).Giving(expr::SqlType::kBool),
      helper("in_list", InList, 0).Giving(expr::SqlType::kBool),
      helper("any_true", AnyTrue, kPlain).Giving(expr::SqlType::kBool),
      helper("reading_like", ReadingLike, F::kSafe),
      helper("at_least_decimal", AtLeastDecimal, kPlain),
      helper("at_least_double", AtLeastDouble, kPlain),
      helper("date_or_timestamp", DateOrTimestamp),
      helper("timestamp_if_one", TimestampIfOne, kPlain),
      helper("list_if_scalar", ListIfScalar, kPlain),
      helper("quoted_if_text", QuotedIfText, kPlain),
      helper("part_of_interval", PartsOfInterval),
      helper("interval_of_parts", IntervalOfParts),
      helper("array_agg", OfMembers(ListOfMembers), kPlain),
      helper("string_agg", OfMembers(TextOfMembers)),
      helper("jsonb_object_agg", OfMembers(ObjectOfMembers)),
      helper("all_fields", AllFields, F::kSafe),
      helper("without_nulls", WithoutNulls, F::kSafe),
      helper("field", OneField, kPlain),
      helper("without_field", WithoutField, kPlain),
      helper("with_fields", WithFields, F::kSafe),
  };
}

}  // namespace

expr::ExprPtr CallHelper(std::string_view name, std::vector<expr::ExprPtr> operands) {
  static const std::vector<expr::Function> kHelpers = Helpers();
  const auto helper = std::ranges::find(kHelpers, name, &expr::Function::name);
  if (helper == kHelpers.end()) throw std::logic_error(Cat("no SQL helper is named ", name));
  return expr::MakeCall(*helper, std::move(operands));
}

expr::ExprPtr OrderingLiteral(const dbsp::Ordering& ordering) {
  std::vector<Value> keys;
  for (const auto& [descending, nulls_first] : ordering)
    keys.push_back(
        Value::Text(Cat(descending ? "desc" : "asc", " nulls ", nulls_first ? "first" : "last")));
  return expr::MakeLiteral(Value::List(keys));
}

expr::ExprPtr OrOfNoRows(dbsp::Fold fold, expr::ExprPtr result) {
  if (fold != dbsp::Fold::kCount) return result;
  return expr::MakeCall("@sql.coalesce", {std::move(result), expr::MakeLiteral(Value::Int(0))});
}

}  // namespace freshet::sql
