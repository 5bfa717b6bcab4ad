#include "pipeline/spec/operator/objects.h"

#include <absl/time/time.h>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/functions/selector.h"

namespace freshet::kubernetes {
namespace {

// An object of the fields for which `change` gives a value.
Value ChangeFields(const Value& object, auto change) {
  ObjectBuilder changed;
  for (size_t i = 0; object.is_object() && i < object.items().size(); ++i) {
    const Value& name = object.shape().names()[i];
    if (std::optional<Value> value = change(name, object[i])) changed.Set(name, *std::move(value));
  }
  return changed.Finish();
}

const Value& ItemAt(const Value& list, size_t index) {
  return list.is_list() && index < list.items().size() ? list[index] : kNull;
}

Value PatchObject(const Value& target, const Value& patch) {
  ObjectBuilder object;
  object.SetAllOf(ChangeFields(target, [&](const Value& name, const Value& value) {
    const Value* own = patch.Find(name);
    return own != nullptr && own->is_null() ? std::nullopt : std::optional(value);
  }));
  for (size_t i = 0; i < patch.items().size(); ++i) {
    const Value& name = patch.shape().names()[i];
    if (!patch[i].is_null()) object.Set(name, Patch(FieldOf(target, name), patch[i]));
  }
  return object.Finish();
}

// Nothing, if all of it is taken back.
std::optional<Value> Remainder(const Value& target, const Value& earlier, const Value& later) {
  if (earlier.is_null()) return target;
  if (later.is_null() && Equal(target, earlier)) return std::nullopt;
  Value rest;
  if (target.is_object() && earlier.is_object()) {
    rest = ChangeFields(target, [&](const Value& name, const Value& value) {
      return Remainder(value, FieldOf(earlier, name), FieldOf(later, name));
    });
  } else if (target.is_list() && earlier.is_list()) {
    std::vector<Value> items;
    for (size_t i = 0; i < target.items().size(); ++i) {
      const std::optional<Value> item = Remainder(target[i], ItemAt(earlier, i), ItemAt(later, i));
      if (item) items.push_back(*item);
    }
    rest = Value::List(items);
  } else {
    return target;
  }
  if (later.is_null() && rest.items().empty() && !target.items().empty()) return std::nullopt;
  return rest;
}

}  // namespace

std::vector<expr::Path> ObjectKey() {
  const expr::Path metadata = expr::Path::Field("metadata");
  return {metadata.Then(expr::Path::Field("namespace")), metadata.Then(expr::Path::Field("name"))};
}

std::pair<std::string, std::string> NameOf(const Value& object) {
  const auto text = [&](std::string_view field) {
    const Value& value = MetadataOf(object, field);
    return std::string(value.is_text() ? value.as_text() : "");
  };
  return {text("namespace"), text("name")};
}

Value Without(const Value& object, std::initializer_list<std::string_view> fields) {
  return ChangeFields(object, [&](const Value& name, const Value& value) {
    return std::ranges::count(fields, name.as_text()) == 0 ? std::optional(value) : std::nullopt;
  });
}

Value Patch(const Value& target, const Value& patch) {
  if (patch.is_object()) return PatchObject(target, patch);
  if (!patch.is_list()) return patch.is_null() ? target : patch;
  std::vector<Value> items(
      std::max(patch.items().size(), target.is_list() ? target.items().size() : 0));
  for (size_t i = 0; i < items.size(); ++i) items[i] = Patch(ItemAt(target, i), ItemAt(patch, i));
  return Value::List(items);
}

Value Unpatch(const Value& target, const Value& earlier, const Value& later) {
  return Remainder(target, earlier, later).value_or(kNull);
}

absl::StatusOr<Value> ParseLabelSelector(const Located& written, bool takes_text) {
  if (takes_text && written.kind == Located::kScalar) return Value::Text(written.text);
  const std::vector<std::string> known = {"matchLabels", "matchExpressions"};
  for (size_t i = 0; i < written.keys.size(); ++i) {
    const std::string& label = written.keys[i].text;
    const std::string& value = written.items[i].text;
    if (value.empty() || std::ranges::count(known, label) != 0) continue;
    return written.keys[i].Refuse("labelSelector is no map of labels; write ",
                                  takes_text ? Cat("`", label, "=", value, "` or ") : "",
                                  "`{matchLabels: {", label, ": ", value, "}}`");
  }
  RETURN_IF_ERROR(written.ExpectSettings("labelSelector", known));
  const auto part = [whole = written.ToValue()](std::string_view name, const Value& empty) {
    return std::pair(name, FieldOf(whole, name).is_null() ? empty : FieldOf(whole, name));
  };
  const Value selector = MakeObject(
      {part("matchLabels", MakeObject({})), part("matchExpressions", Value::BlankList(0))});
  if (!selector[0].is_object() || !selector[1].is_list() ||
      !std::ranges::all_of(selector[1].items(), &Value::is_object))
    return written.Refuse("matchLabels is a map, and matchExpressions a list of maps");
  RETURN_IF_ERROR(written.Blame(expr::SelectorDemands(selector)).status());
  return selector;
}

absl::StatusOr<std::chrono::nanoseconds> ParsePeriod(const Located& written) {
  absl::Duration period;
  if (!absl::ParseDuration(written.text, &period) || period < absl::Milliseconds(1) ||
      period > absl::Hours(100'000))
    return written.Refuse("a period is a time above zero with its unit, such as 30s or 1h30m");
  return absl::ToChronoNanoseconds(period);
}

}  // namespace freshet::kubernetes
