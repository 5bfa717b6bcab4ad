// The operators and functions of jsonb, on values as they are.

#include <absl/strings/numbers.h>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/functions/sql/checks.h"
#include "expr/functions/sql/output.h"

namespace freshet::expr {
namespace {

Value AsJsonText(const Value& json) {
  return json.is_null() || json.is_text() ? json : Value::Text(UnquotedJsonText(json));
}

// A negative index counts from the end.
const Value* ItemAt(std::span<const Value> items, int64_t index) {
  if (index < 0) index += std::ssize(items);
  return index >= 0 && index < std::ssize(items) ? &items[index] : nullptr;
}

// As in jsonb, a scalar is also a list of itself.
Result JsonMember(const Arguments& args) {
  const Value* found = nullptr;
  if (args[1].is_text()) {
    found = args[0].Find(args[1]);
  } else if (!args[1].is_int()) {
    return Wanted("a key or an index", args[1]);
  } else if (!args[0].is_object()) {
    found = ItemAt(KeyParts(args[0]), args[1].as_int());
  }
  return found == nullptr ? kNull : *found;
}

std::optional<int32_t> StepAsIndex(const Value& step) {
  int32_t index = 0;
  if (!absl::SimpleAtoi(CastText(step), &index)) return std::nullopt;
  return index;
}

Result FollowSteps(const Value& json, std::span<const Value> steps) {
  const Value* at = &json;
  for (const Value& step : steps) {
    if (step.is_null()) return Value();
    if (!step.is_text() && !step.is_int()) return Wanted("a key or an index", step);
    if (at->is_list()) {
      const std::optional<int32_t> index = StepAsIndex(step);
      at = index ? ItemAt(at->items(), *index) : nullptr;
    } else {
      at = at->Find(step.is_text() ? step : AsJsonText(step));
    }
    if (at == nullptr) return Value();
  }
  return *at;
}

Result AtListedPath(const Arguments& args) { return FollowSteps(args[0], args[1].items()); }
Result AtSpreadPath(const Arguments& args) { return FollowSteps(args[0], args.subspan(1)); }

auto ThenAsText(Result (*find)(const Arguments&)) {
  return [find](const Arguments& args) -> Result {
    ASSIGN_OR_RETURN(const Value found, find(args));
    return AsJsonText(found);
  };
}

bool ContainsJson(const Value& whole, const Value& part) {
  if (!part.has_items()) return EqualInJson(whole, part);
  if (whole.type() != part.type()) return false;
  for (size_t i = 0; i < part.items().size(); ++i) {
    const auto holds = [&](const Value& item) { return ContainsJson(item, part[i]); };
    if (part.is_list()) {
      if (std::ranges::none_of(whole.items(), holds)) return false;
    } else if (const Value* field = whole.Find(part.shape().names()[i]);
               field == nullptr || !holds(*field)) {
      return false;
    }
  }
  return true;
}

// At the top alone, a list also contains each of its scalars.
auto Containment(size_t whole) {
  return [whole](const Arguments& args) {
    const Value& part = args[1 - whole];
    return Value::Bool(ContainsJson(
        args[whole], args[whole].is_list() && !part.has_items() ? Value::List({part}) : part));
  };
}

bool HasKey(const Value& json, const Value& key) {
  if (json.is_object()) return json.Find(key) != nullptr;
  return std::ranges::any_of(KeyParts(json),
                             [&](const Value& item) { return EqualInJson(key, item); });
}

// Stops at the first key whose presence is `decisive`. Null keys do not count.
auto HasKeys(bool decisive) {
  return [decisive](const Arguments& args) -> Result {
    for (const Value& key : args[1].items()) {
      if (key.is_null()) continue;
      if (!key.is_text()) return Wanted("text", key);
      if (HasKey(args[0], key) == decisive) return Value::Bool(decisive);
    }
    return Value::Bool(!decisive);
  };
}

Result BuildJsonObject(const Arguments& args) {
  if (args.size() % 2 != 0) return Invalid("each key needs a value");
  std::vector<Value> names(args.size() / 2);
  std::vector<Value> values(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const Value& key = args[2 * i];
    if (key.is_null() || key.has_items()) return Wanted("a scalar as a key", key);
    names[i] = AsJsonText(key);
    values[i] = args[2 * i + 1];
  }
  return MakeObject(names, values);
}

Value JsonTypeOf(const Arguments& args) {
  if (args[0].has_items()) return Value::Text(args[0].is_list() ? "array" : "object");
  if (args[0].is_bool()) return Value::Text("boolean");
  return Value::Text(args[0].is_number() ? "number" : "string");
}

Result JsonArrayLength(const Arguments& args) {
  if (!args[0].is_list()) return Wanted("a list", args[0]);
  return Value::Int(std::ssize(args[0].items()));
}

Value WithoutNullFields(const Value& json) {
  if (!json.has_items()) return json;
  std::vector<Value> names;
  std::vector<Value> values;
  for (size_t i = 0; i < json.items().size(); ++i) {
    if (json.is_object() && json[i].is_null()) continue;
    if (json.is_object()) names.push_back(json.shape().names()[i]);
    values.push_back(WithoutNullFields(json[i]));
  }
  return json.is_list() ? Value::List(values) : MakeObject(names, values);
}

// Only the last step can create anything. An index beyond either end of a list adds there.
Result SetAtPath(Value json, std::span<const Value> steps, const Value& value, bool create) {
  if (steps.empty()) return value;
  if (!steps[0].is_text() && !steps[0].is_int()) return Wanted("a key or an index", steps[0]);
  const bool adds = create && steps.size() == 1;
  if (json.is_object()) {
    const Value key = AsJsonText(steps[0]);
    const Value* field = json.Find(key);
    if (field == nullptr && !adds) return json;
    ASSIGN_OR_RETURN(Value changed,
                     SetAtPath(field == nullptr ? kNull : *field, steps.subspan(1), value, create));
    json.Set(key, std::move(changed));
  } else if (json.is_list()) {
    const std::optional<int32_t> index = StepAsIndex(steps[0]);
    if (!index) return Wanted("an index", steps[0]);
    std::vector<Value> items(json.items().begin(), json.items().end());
    if (const Value* item = ItemAt(items, *index); item != nullptr) {
      ASSIGN_OR_RETURN(items[item - items.data()],
                       SetAtPath(*item, steps.subspan(1), value, create));
    } else if (adds) {
      items.insert(*index < 0 ? items.begin() : items.end(), value);
    }
    return Value::List(items);
  }
  return json;
}

bool IsDeeperThan(const Value& value, int64_t levels) {
  if (!value.has_items()) return levels < 0;
  return levels <= 0 || std::ranges::any_of(value.items(), [&](const Value& item) {
           return IsDeeperThan(item, levels - 1);
         });
}

Result JsonSet(const Arguments& args) {
  constexpr int64_t kDeepest = 4096;  // A value that is set within itself doubles in depth.
  if (!args[0].has_items()) return Wanted("an object or a list", args[0]);
  if (args[1].items().empty()) return args[0];
  if (IsDeeperThan(args[2], kDeepest - std::ssize(args[1].items())))
    return Invalid("the path and the new value are deeper than the limit of ", kDeepest, " levels");
  return SetAtPath(args[0], args[1].items(), args[2], args.size() == 3 || args[3].as_bool());
}

Result JsonSetLax(const Arguments& args) {
  for (size_t i = 0; i < args.size(); ++i) {
    if (i != 2 && args[i].is_null()) return kNull;
  }
  RETURN_IF_ERROR(CheckSqlType(SqlType::kArray, args[1]));
  if (args.size() == 4) RETURN_IF_ERROR(CheckSqlType(SqlType::kBool, args[3]));
  return JsonSet(args);
}

Result ItemsAsText(const Arguments& args) {
  if (!args[0].is_list()) return Wanted("a list", args[0]);
  Value texts = args[0];
  for (Value& item : texts.Edit()) item = AsJsonText(item);
  return texts;
}

// A list with an item for each field, in jsonb's order.
auto ListFields(Value (*item)(const Value& name, const Value& value)) {
  return [item](const Arguments& args) -> Result {
    const Value& object = args[0];
    if (!object.is_object()) return Wanted("an object", object);
    Value list = Value::BlankList(object.items().size());
    std::ranges::transform(JsonbOrder(object), list.Edit().begin(), [&](uint32_t slot) {
      return item(object.shape().names()[slot], object[slot]);
    });
    return list;
  };
}

Value KeyAlone(const Value& name, const Value& /*value*/) { return name; }
Value KeyAndValue(const Value& name, const Value& value) {
  return MakeObject({{"key", name}, {"value", value}});
}
Value KeyAndText(const Value& name, const Value& value) {
  return KeyAndValue(name, AsJsonText(value));
}

}  // namespace

std::vector<Function> SqlJsonFunctions() {
  using F = Function;
  using enum SqlType;
  constexpr int kStrictAndSafe = F::kStrict | F::kSafe;
  return {
      StrictFunction("->", {kJson, kAny}, kJson, JsonMember),
      StrictFunction("->>", {kJson, kAny}, kText, ThenAsText(JsonMember)),
      CheckedFunction("#>", {kJson, kArray}, kJson, AtListedPath),
      CheckedFunction("#>>", {kJson, kArray}, kText, ThenAsText(AtListedPath)),
      SqlFunction("jsonb_extract_path", 2, F::kAny, {kJson, kText}, kJson, AtSpreadPath,
                  F::kStrict),
      SqlFunction("jsonb_extract_path_text", 2, F::kAny, {kJson, kText}, kText,
                  ThenAsText(AtSpreadPath), F::kStrict),
      SqlFunction("@>", 2, 2, {kJson}, kBool, Containment(0), kStrictAndSafe),
      SqlFunction("<@", 2, 2, {kJson}, kBool, Containment(1), kStrictAndSafe),
      CheckedFunction("?", {kJson, kText}, kBool,
                      [](const Arguments& args) { return Value::Bool(HasKey(args[0], args[1])); }),
      CheckedFunction("?|", {kJson, kArray}, kBool, HasKeys(true)),
      CheckedFunction("?&", {kJson, kArray}, kBool, HasKeys(false)),
      SqlFunction(
          "json_text", 1, 1, {kAny}, kText,
          [](const Arguments& args) { return AsJsonText(args[0]); }, kStrictAndSafe),
      SqlFunction("jsonb_build_object", 0, F::kAny, {kAny}, kJson, BuildJsonObject),
      SqlFunction("jsonb_build_array", 0, F::kAny, {kAny}, kJson,
                  [](const Arguments& args) { return Value::List(args); }),
      SqlFunction(
          "to_jsonb", 1, 1, {kAny}, kJson, [](const Arguments& args) { return args[0]; },
          kStrictAndSafe),
      SqlFunction("jsonb_typeof", 1, 1, {kJson}, kText, JsonTypeOf, kStrictAndSafe),
      StrictFunction("jsonb_array_length", {kJson}, kInt, JsonArrayLength),
      StrictFunction("jsonb_strip_nulls", {kJson}, kJson,
                     [](const Arguments& args) { return WithoutNullFields(args[0]); }),
      CheckedFunction("jsonb_set", {kJson, kArray, kJson, kBool}, kJson, JsonSet, 1),
      SqlFunction("jsonb_set_lax", 3, 4, {kJson, kArray, kJson, kBool}, kJson, JsonSetLax),
      StrictFunction("jsonb_array_elements_text", {kJson}, kArray, ItemsAsText),
      StrictFunction("jsonb_object_keys", {kJson}, kArray, ListFields(KeyAlone)),
      StrictFunction("jsonb_each", {kJson}, kArray, ListFields(KeyAndValue)),
      StrictFunction("jsonb_each_text", {kJson}, kArray, ListFields(KeyAndText)),
  };
}

}  // namespace freshet::expr
