#include "cli/table_sample.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"

namespace freshet::cli {
namespace {

using Field = TableSample::Field;

const Value& ValueIn(const Value& doc, const Field* field) {
  const Value* found = field->path.First(doc);
  return found == nullptr ? kNull : *found;
}

// Lower is more like the name of a key.
int KeyRank(const Field& field, const std::string& table) {
  std::string name = absl::AsciiStrToLower(std::string(field.path.LeadingNames().back().as_text()));
  std::erase_if(name, [](char c) { return c == '_' || c == ' '; });
  if (name == "id") return 0;
  if (name.ends_with("id") &&
      absl::AsciiStrToLower(table).starts_with(name.substr(0, name.size() - 2)))
    return 1;
  return name.ends_with("id") || name.ends_with("key") || name.ends_with("code") ? 2 : 3;
}

}  // namespace

int64_t Field::present() const {
  return std::accumulate(counts.begin(), counts.end(), int64_t{0},
                         [](int64_t sum, const auto& each) { return sum + each.second; });
}

std::string Field::name() const {
  const std::vector<Value> names = path.LeadingNames();
  const bool is_bare = names.size() == 1 && !names[0].as_text().starts_with('$');
  return is_bare ? std::string(names[0].as_text()) : path.ToString();
}

std::string Field::types() const {
  std::vector<std::pair<Type, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<Type, int64_t>::second);
  const auto append = [](std::string* out, const auto& each) {
    const std::string_view with_article = TypeName(each.first);
    *out += with_article.substr(with_article.find(' ') + 1);
  };
  return sorted.empty() ? "null" : absl::StrJoin(sorted, ", ", append);
}

void TableSample::Add(const Change& change) {
  if (change.op == Change::kDelete) deleted_.push_back(change.doc);
  if (change.op != Change::kUpsert && change.op != Change::kUpdate) return;
  rows_.push_back(change);
  AddFields(change.doc, {});
}

void TableSample::AddFields(const Value& object, const expr::Path& parent) {
  constexpr size_t kMostFields = 500;
  constexpr size_t kDeepest = 3;
  if (!object.is_object() || parent.segments().size() == kDeepest) return;
  for (size_t i = 0; i < object.items().size(); ++i) {
    const expr::Path path = parent.Then(expr::Path::Field(object.shape().names()[i].as_text()));
    const std::string text = path.ToString();
    if (fields_.size() == kMostFields && !positions_.contains(text)) {
      has_more_fields_ = true;
      continue;
    }
    const auto [position, is_new] = positions_.emplace(text, fields_.size());
    Field& field = is_new ? fields_.emplace_back(Field{path}) : fields_[position->second];
    if (!object[i].is_null()) ++field.counts[object[i].type()];
    if (field.example.is_null()) field.example = object[i];
    AddFields(object[i], path);
  }
}

// Those that every row has, of one type that things are named by. The likeliest come first.
TableSample::Key TableSample::Candidates(const std::string& table) const {
  Key candidates;
  for (const Field& field : fields_) {
    if (field.counts.size() != 1 || field.present() != rows()) continue;
    const Type type = field.counts.begin()->first;
    if (type == Type::kInt || type == Type::kText || type == Type::kDate ||
        type == Type::kTimestamp)
      candidates.push_back(&field);
  }
  std::ranges::stable_sort(candidates, {}, [&](const Field* field) {
    return std::pair(field->path.segments().size(), KeyRank(*field, table));
  });
  return candidates;
}

// Where each change carries its key, the fields that hold the parts.
TableSample::Key TableSample::KeyOfStream() const {
  if (!std::ranges::all_of(rows_, &Change::keyed)) return {};
  Key key;
  for (size_t part = 0; part < KeyParts(rows_[0].key).size(); ++part) {
    const auto holder = std::ranges::find_if(fields_, [&](const Field& field) {
      return std::ranges::count(key, &field) == 0 &&
             std::ranges::all_of(rows_, [&](const Change& row) {
               return part < KeyParts(row.key).size() &&
                      Equal(KeyParts(row.key)[part], ValueIn(row.doc, &field));
             });
    });
    if (holder == fields_.end()) return {};
    key.push_back(&*holder);
  }
  return key;
}

// Where deletes have only some of the fields, those.
TableSample::Key TableSample::KeyOfDeletes(const Key& candidates) const {
  Key key;
  std::ranges::copy_if(candidates, std::back_inserter(key), [&](const Field* field) {
    return std::ranges::none_of(deleted_,
                                [&](const Value& doc) { return ValueIn(doc, field).is_null(); });
  });
  return key.size() < candidates.size() ? key : Key();
}

bool TableSample::IsUnique(const Key& key) const {
  std::vector<Value> values;
  for (const Change& row : rows_) {
    if (row.op == Change::kUpdate) continue;
    values.push_back(Value::List({ValueIn(row.doc, key.front()), ValueIn(row.doc, key.back())}));
  }
  std::ranges::sort(values, [](const Value& a, const Value& b) { return Compare(a, b) < 0; });
  return std::ranges::adjacent_find(
             values, [](const Value& a, const Value& b) { return Equal(a, b); }) == values.end();
}

TableSample::Key TableSample::LikelyKey(const std::string& table, bool may_repeat) const {
  if (rows_.empty()) return {};
  Key candidates = Candidates(table);
  for (const Key& known : {KeyOfStream(), KeyOfDeletes(candidates)}) {
    if (!known.empty()) return known;
  }
  for (const Field* field : candidates) {
    if ((may_repeat && KeyRank(*field, table) <= 1) || IsUnique({field})) return {field};
  }
  constexpr size_t kMostInPairs = 8;
  candidates.resize(std::min(candidates.size(), kMostInPairs));
  for (size_t second = 1; second < candidates.size(); ++second) {
    for (size_t first = 0; first < second; ++first) {
      if (Key pair = {candidates[first], candidates[second]}; IsUnique(pair)) return pair;
    }
  }
  return {};
}

}  // namespace freshet::cli
