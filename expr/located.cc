#include "expr/located.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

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

// Two letters that have changed places count as one.
size_t SlipsBetween(std::string_view a, std::string_view b) {
  const size_t distance = EditDistance(a, b);
  return distance == 2 && std::ranges::is_permutation(a, b) ? 1 : distance;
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
  return other.size() > 3 && SlipsBetween(name, other) <= 1;
}

std::string HintAmong(std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kFew = 16;
  constexpr size_t kNearest = 3;
  std::multimap<size_t, std::string_view> by_slips;
  std::set<std::string_view> seen;
  for (const std::string& each : known) {
    if (seen.insert(each).second) by_slips.emplace(SlipsBetween(name.substr(0, 100), each), each);
  }
  if (by_slips.empty()) return "";
  const auto& [slips, nearest] = *by_slips.begin();
  if (slips <= 1 || 3 * slips <= std::max(name.size(), nearest.size()))
    return Cat("; did you mean ", Quote(nearest), "?");
  if (by_slips.size() == 1) return Cat("; the only known one is ", Quote(nearest), ".");
  const bool are_few = by_slips.size() <= kFew;
  if (!are_few) by_slips.erase(std::next(by_slips.begin(), kNearest), by_slips.end());
  const auto quote = [](std::string* out, const auto& each) { *out += Quote(each.second); };
  return Cat(are_few ? "; the known ones are " : "; the nearest known ones are ",
             absl::StrJoin(by_slips, ", ", quote), ".");
}

std::string UnknownName(std::string_view kind, std::string_view name,
                        const std::vector<std::string>& known) {
  return Cat("unknown ", kind, " ", Quote(name), HintAmong(name, known));
}

std::string HasNo(std::string_view kind, std::string_view name,
                  const std::vector<std::string>& known) {
  return Cat(" has no ", kind, " ", Quote(name), HintAmong(name, known));
}

}  // namespace freshet
