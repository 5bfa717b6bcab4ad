#include "expr/located.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]) ? 0 : 1;
      diagonal = std::exchange(row[j], std::min({diagonal + change, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

Located Located::From(const Value& value, const Place& place) {
  Located node{.place = place};
  if (!value.has_items()) {
    node.scalar = value;
    node.text = value.is_text() ? std::string(value.as_text()) : ToJson(value);
    return node;
  }
  node.kind = value.is_list() ? kList : kMap;
  for (const Value& item : value.items()) node.items.push_back(From(item, place));
  if (value.is_object()) {
    for (const Value& name : value.shape().names()) node.keys.push_back(From(name, place));
  }
  return node;
}

Value Located::ToValue() const {
  if (kind == kScalar) return scalar;
  std::vector<Value> names;
  std::vector<Value> values;
  names.reserve(keys.size());
  values.reserve(items.size());
  for (const Located& key : keys) names.push_back(Value::Text(key.text));
  for (const Located& item : items) values.push_back(item.ToValue());
  return kind == kList ? Value::List(values) : MakeObject(names, values);
}

const Located* Located::Find(std::string_view key) const {
  const auto found = std::ranges::find(keys, key, &Located::text);
  return found == keys.end() ? nullptr : &items[found - keys.begin()];
}

Located& Located::At(const Located& key) {
  const size_t index = std::ranges::find(keys, key.text, &Located::text) - keys.begin();
  if (index < keys.size()) return items[index];
  keys.push_back(key);
  return items.emplace_back();
}

absl::Status Located::ExpectSettings(std::string_view what,
                                     const std::vector<std::string>& known) const {
  if (kind != kMap)
    return Refuse(what, " must be a map of settings, such as ", known.front(), ": ...");
  for (const Located& key : keys) {
    if (std::ranges::count(known, key.text) == 0) {
      return key.Refuse(what, " has an ", UnknownName("setting", key.text, known));
    }
  }
  return absl::OkStatus();
}

bool LooksLikeTypo(std::string_view name, std::string_view other) {
  const size_t distance = EditDistance(name, other);
  return other.size() > 3 &&
         (distance <= 1 || (distance == 2 && std::ranges::is_permutation(name, other)));
}

std::string UnknownName(std::string_view kind, std::string_view name,
                        const std::vector<std::string>& known) {
  std::string message = Cat("unknown ", kind, " ", Quote(name));
  const std::string_view start = name.substr(0, 100);
  const auto nearest = std::ranges::min_element(
      known, {}, [&](const std::string& each) { return EditDistance(start, each); });
  return nearest == known.end() ? message : Cat(message, "; did you mean ", Quote(*nearest), "?");
}

}  // namespace freshet
