#include "pipeline/sql/bind/typed.h"

#include <algorithm>
#include <array>

#include "expr/functions/coerce.h"
#include "expr/functions/sql/sql_function.h"
#include "expr/interpret.h"
#include "expr/json/reader.h"
#include "pipeline/sql/helpers.h"

namespace freshet::sql {
namespace {

using enum SqlType;

// The cast that reads text as this type; empty where it stays text.
std::string_view ReaderOf(SqlType type) {
  constexpr std::array<std::string_view, 13> kCasts = {
      "",     "bool",        "int8",     "int8",  "numeric", "float8", "",
      "date", "timestamptz", "interval", "jsonb", "array",   ""};
  return kCasts[static_cast<size_t>(type)];
}

bool IsContainer(SqlType type) { return type == kJson || type == kArray; }

bool HasBrackets(const Typed& literal) {
  return literal.quoted && literal.constant().is_text() &&
         literal.constant().as_text().find_first_of("[{") == 0;
}

// In the place of values of unknown type, `'[]'` is JSON.
absl::StatusOr<Typed> ReadIfJson(const Typed& literal) {
  if (!HasBrackets(literal)) return literal;
  if (literal.constant().as_text() == "{}")
    return Invalid("'{}' may be an object, an array or text here; cast it");
  return ReadAs(literal, kJson).value_or(literal);
}

absl::StatusOr<Typed> ReadAsArray(const Typed& literal, SqlType element) {
  ASSIGN_OR_RETURN(ExprPtr list, FoldedOrFailure(SqlCall("array", {literal.value})));
  const auto spells_a_number = [](const Value& item) {
    return item.is_text() && expr::ToDecimal(item).ok();
  };
  if (element == kAny && list->literal.is_list() &&
      std::ranges::any_of(list->literal.items(), spells_a_number))
    return Invalid("this array may hold numbers or text; write ARRAY[...] or cast it");
  if (!ReaderOf(element).empty()) {
    ASSIGN_OR_RETURN(
        list, FoldedOrFailure(ForEachItem(list, SqlCall(ReaderOf(element), {CurrentItem()}))));
  }
  return Typed{list, kArray, element};
}

// The numbers, booleans, times, lists and objects that a quoted literal may stand for.
std::vector<Value> ReadingsOf(const Value& text) {
  if (const auto number = expr::ToDecimal(text); number.ok()) return {*number};
  std::vector<Value> readings;
  const std::string_view written = text.as_text();
  if (written == "true" || written == "t") readings.push_back(Value::Bool(true));
  if (written == "false" || written == "f") readings.push_back(Value::Bool(false));
  for (const Type type : {Type::kTimestamp, Type::kInterval}) {
    if (const auto time = expr::ToTime(type, text); time.ok()) readings.push_back(*time);
  }
  if (const auto json = ParseJson(written); json.ok() && json->has_items())
    readings.push_back(*json);
  if (const auto array = FoldedOrFailure(SqlCall("array", {expr::MakeLiteral(text)})); array.ok())
    readings.push_back((*array)->literal);
  return readings;
}

absl::StatusOr<SqlType> CommonType(SqlType a, SqlType b) {
  if (a == b || b == kAny) return a;
  if (a == kAny) return b;
  if (IsNumeric(a) && IsNumeric(b)) return std::max(a, b);
  if (std::minmax(a, b) == std::minmax(kDate, kTimestamp)) return kTimestamp;
  return Invalid("the types ", NameOf(a), " and ", NameOf(b),
                 " cannot be matched; cast one of them");
}

ExprPtr Widened(const Typed& value, SqlType type) {
  if (value.type == type) return value.value;
  if (type == kDecimal) return Folded(CallHelper("at_least_decimal", {value.value}));
  if (type == kDouble) return Folded(CallHelper("at_least_double", {value.value}));
  if (type == kDate) return Folded(CallHelper("date_or_timestamp", {value.value}));
  return IsTemporal(type) ? Folded(SqlCall(ReaderOf(type), {value.value})) : value.value;
}

ExprPtr WithItemsWidened(const Typed& array, SqlType element) {
  const ExprPtr item = Widened({CurrentItem(), array.element}, element);
  if (item->from_element) return array.value;
  const ExprPtr widened = ForEachItem(array.value, item);
  return FoldedOrFailure(widened).value_or(widened);
}

SqlType TypeOfArithmetic(const std::string& name, SqlType a, SqlType b) {
  const auto [narrow, wide] = std::minmax(a, b);
  if (name == "^") return std::max(IsNumeric(wide) ? wide : kAny, kDecimal);
  // An integer may also be days beside a date.
  if (IsNumeric(wide)) return narrow == kAny && wide == kInt ? kAny : wide;
  if (wide == kInterval && (name == "*" || name == "/" || narrow == kInterval)) return kInterval;
  if (wide == kInterval && IsTemporal(narrow)) return kTimestamp;
  if (wide == kDate && IsNumeric(narrow)) return kDate;
  if (name == "-" && narrow == kDate && wide == kDate) return kInt;
  if (name == "-" && wide == kTimestamp && (b == kTimestamp || b == kDate)) return kInterval;
  return a == kJson ? kJson : kAny;
}

absl::StatusOr<Typed> Arithmetic(const std::string& name, std::vector<Typed> operands) {
  for (size_t i = 0; i < operands.size(); ++i) {
    Typed& operand = operands[i];
    const SqlType other = operands[operands.size() - 1 - i].type;
    if (operand.quoted && IsNumeric(other)) {
      ASSIGN_OR_RETURN(operand, ReadAs(operand, other));
    } else if (operand.quoted && other == kAny && expr::ToDecimal(operand.constant()).ok()) {
      ASSIGN_OR_RETURN(operand, ReadAs(operand, kInt));
    } else if (operand.quoted && other == kTimestamp && name == "+") {
      ASSIGN_OR_RETURN(operand, ReadAs(operand, kInterval));
    } else if (operand.quoted && other == kDate && expr::ToDecimal(operand.constant()).ok()) {
      return Invalid("beside a date, a number of days has no quotes");
    } else if (operand.quoted) {
      operand.type = kAny;
    } else if (operand.type == kBool ||
               (operand.type == kText && IsNumeric(other) && other != kInt)) {
      return Invalid("there is no ", name, " for ", NameOf(operand.type), "; cast it");
    }
  }
  const SqlType type = operands.size() == 1
                           ? operands[0].type
                           : TypeOfArithmetic(name, operands[0].type, operands[1].type);
  return Typed{Folded(SqlCall(name, ValuesOf(operands))), type};
}

absl::StatusOr<Typed> Concatenation(Typed left, Typed right) {
  const Typed container = IsContainer(left.type) ? left : right;
  if (!IsContainer(container.type)) {
    const auto operand = [](const Typed& side, const Typed& other) {
      return HasBrackets(side) ? ReadLike(side, other) : side.value;
    };
    const auto is_text = [](const Typed& side) { return side.type == kText && !HasBrackets(side); };
    return Typed{Folded(SqlCall("||", {operand(left, right), operand(right, left)})),
                 is_text(left) || is_text(right) ? kText : kAny};
  }
  ASSIGN_OR_RETURN(left, ReadAs(left, container.type, container.element));
  ASSIGN_OR_RETURN(right, ReadAs(right, container.type, container.element));
  std::vector<ExprPtr> both = {left.value, right.value};
  if (left.type == kJson && right.type == kJson) {
    for (ExprPtr& side : both) side = Folded(CallHelper("list_if_scalar", {side}));
  }
  if (container.type == kJson) return container.At(Folded(SqlCall("||", both)));
  std::string_view join = "array_cat";
  if (left.type != kArray) join = "array_prepend";
  if (right.type != kArray) join = "array_append";
  if (left.type == kAny || right.type == kAny) join = "||";
  return JoinedArray(Folded(SqlCall(join, both)), left, right);
}

// A field with a constant name is a path, so that nothing else of its object need be read.
absl::StatusOr<Typed> JsonField(const std::string& name, const Typed& object, const Typed& key) {
  ASSIGN_OR_RETURN(const Typed json, ReadAs(object, kJson));
  const ExprPtr field =
      json.value->IsPlainPath() && key.constant().is_text()
          ? expr::MakePath(json.value->path.Then(Path::Field(key.constant().as_text())))
          : Folded(SqlCall("->", {json.value, key.value}));
  return name == "->" ? Typed{field, kJson} : Typed{Folded(SqlCall("json_text", {field})), kText};
}

// Beside a value of unknown type, a literal is JSON if it can be, and else an array.
absl::StatusOr<Typed> Containment(const std::string& name, std::vector<Typed> operands) {
  for (const size_t i : {0, 1}) {
    const Typed& other = operands[1 - i];
    absl::StatusOr<Typed> read = ReadAs(operands[i], kJson);
    const bool could_be_array = other.type != kJson && operands[i].quoted &&
                                operands[i].constant().as_text().starts_with('{');
    if (other.type == kArray || name == "&&" || (!read.ok() && could_be_array))
      read = ReadAs(operands[i], kArray, other.element);
    ASSIGN_OR_RETURN(operands[i], read);
  }
  return Typed{Folded(SqlCall(name, ValuesOf(operands))), kBool};
}

}  // namespace

std::vector<ExprPtr> ValuesOf(std::span<const Typed> list) {
  std::vector<ExprPtr> values;
  std::ranges::transform(list, std::back_inserter(values), &Typed::value);
  return values;
}

absl::StatusOr<ExprPtr> FoldedOrFailure(ExprPtr call) {
  if (call->kind == expr::Expr::kLiteral || !expr::PathsRead(*call).empty()) return call;
  const auto reads_item = [](const ExprPtr& operand) { return operand->from_element; };
  if (call->from_element || std::ranges::any_of(call->operands, reads_item)) return call;
  dbsp::Context context;
  ASSIGN_OR_RETURN(Value result, expr::Interpret(*call, kNull, context));
  return expr::MakeLiteral(std::move(result));
}

ExprPtr Folded(const ExprPtr& call) {
  const auto is_literal = [](const ExprPtr& operand) {
    return operand->kind == expr::Expr::kLiteral;
  };
  return std::ranges::all_of(call->operands, is_literal) ? FoldedOrFailure(call).value_or(call)
                                                         : call;
}

ExprPtr SqlCall(std::string_view name, std::vector<ExprPtr> operands) {
  return expr::MakeCall(Cat(expr::kSqlPrefix, name), std::move(operands));
}

absl::StatusOr<Typed> ReadAs(Typed literal, SqlType type, SqlType element) {
  if (!literal.quoted || type == kAny) return literal;
  if (type == kArray) return ReadAsArray(literal, element);
  if (type == kText) return Typed{literal.value, kText};
  // The type of a number is only a floor, so the literal need not be a whole one.
  if ((type == kInt || type == kBigInt) && !FoldedOrFailure(SqlCall("int8", {literal.value})).ok())
    type = kDecimal;
  ASSIGN_OR_RETURN(ExprPtr read, FoldedOrFailure(SqlCall(ReaderOf(type), {literal.value})));
  return Typed{std::move(read), type};
}

std::vector<Value> OtherReadings(const Typed& literal, const Typed& other) {
  const bool open = literal.quoted && literal.constant().is_text() && other.type == SqlType::kAny;
  return open ? ReadingsOf(literal.constant()) : std::vector<Value>();
}

ExprPtr ReadLike(const Typed& literal, const Typed& other) {
  std::vector<ExprPtr> operands = {other.value, literal.value};
  std::ranges::transform(OtherReadings(literal, other), std::back_inserter(operands),
                         expr::MakeLiteral);
  return operands.size() == 2 ? literal.value : CallHelper("reading_like", std::move(operands));
}

absl::StatusOr<Typed> Unify(std::span<Typed> values) {
  Typed common;
  bool all_known = true;
  for (const Typed& each : values) {
    if (each.quoted) continue;
    ASSIGN_OR_RETURN(common.type, CommonType(common.type, each.type));
    ASSIGN_OR_RETURN(common.element, CommonType(common.element, each.element));
    all_known = all_known && (each.type != kAny || each.is_constant());
  }
  for (Typed& each : values) {
    ASSIGN_OR_RETURN(each, common.type == kAny && !all_known
                               ? ReadIfJson(each)
                               : ReadAs(each, common.type, common.element));
    each.value =
        common.type == kArray ? WithItemsWidened(each, common.element) : Widened(each, common.type);
  }
  if (common.type == kAny && all_known && std::ranges::any_of(values, &Typed::quoted))
    common.type = kText;
  // A value of unknown type may be of another than those beside it.
  if (!all_known && (common.type == kInt || common.type == kText || common.type == kDate))
    common.type = kAny;
  return common;
}

absl::StatusOr<Typed> JoinedArray(ExprPtr joined, const Typed& a, const Typed& b) {
  const auto items_of = [](const Typed& side) {
    return side.type == kArray ? side.element : side.type;
  };
  ASSIGN_OR_RETURN(const SqlType common, CommonType(items_of(a), items_of(b)));
  if (items_of(a) != items_of(b)) joined = WithItemsWidened({joined}, common);
  // One item does not tell the type of an array's others, unless they have been widened to it.
  const bool is_sure =
      a.element != kAny || b.element != kAny || common == kDecimal || common == kDouble;
  return Typed{std::move(joined), kArray, is_sure ? common : kAny};
}

absl::StatusOr<Typed> CallFunction(const expr::Function& function, std::vector<Typed> arguments) {
  for (size_t i = 0; i < arguments.size() && !function.takes.empty(); ++i) {
    const SqlType wanted = function.takes[std::min(i, function.takes.size() - 1)];
    // A path into JSON is text, whatever it spells.
    const bool of_items = arguments[0].type == kArray || function.name.starts_with("@sql.array");
    ASSIGN_OR_RETURN(arguments[i],
                     ReadAs(arguments[i], wanted, of_items ? arguments[0].element : kText));
  }
  Typed result{Folded(expr::MakeCall(function, ValuesOf(arguments))), function.gives};
  if (function.gives != kLikeFirst) return result;
  return {{result.value, arguments[0].quoted ? kAny : arguments[0].type, arguments[0].element}};
}

absl::StatusOr<Typed> CallOperator(const std::string& name, std::vector<Typed> operands) {
  const expr::Function* function = expr::FunctionTable::BuiltIn().Find(Cat(expr::kSqlPrefix, name));
  if (function == nullptr || function->CountProblem(operands.size()))
    return Invalid("the ", operands.size() == 1 ? "prefix " : "", "operator ", name,
                   " is not supported");
  if (name.size() == 1 && std::string_view("+-*/%^").find(name[0]) != name.npos)
    return Arithmetic(name, std::move(operands));
  if (name == "||") return Concatenation(operands[0], operands[1]);
  if (name == "->" || name == "->>") return JsonField(name, operands[0], operands[1]);
  if (name == "@>" || name == "<@" || name == "&&") return Containment(name, std::move(operands));
  return CallFunction(*function, std::move(operands));
}

ExprPtr AsText(const Typed& value) {
  if (value.type == kJson) return SqlCall("text", {CallHelper("quoted_if_text", {value.value})});
  return SqlCall(value.type == kArray ? "array_text" : "text", {value.value});
}

ExprPtr ForEachItem(const ExprPtr& list, const ExprPtr& body) {
  if (list->kind == expr::Expr::kPath || list->kind == expr::Expr::kLiteral) {
    return expr::MakeCall(
        "@cond", {expr::MakeCall("@exists", {list}), expr::MakeCall("@map", {body, list})});
  }
  // As the only item of another list, it is worked out once, however many of these are nested.
  const ExprPtr once =
      expr::MakeCall("@map", {ForEachItem(CurrentItem(), body), expr::MakeCall("@list", {list})});
  return SqlCall("subscript", {once, expr::MakeLiteral(Value::Int(1))});
}

ExprPtr CurrentItem() {
  return std::make_shared<const expr::Expr>(
      expr::Expr{.kind = expr::Expr::kPath, .from_element = true});
}

}  // namespace freshet::sql
