#include "expr/json/fields.h"

#include <algorithm>

#include "dbsp/value/compare.h"

namespace freshet {

Fields Fields::All() {
  Fields fields;
  fields.all_ = true;
  return fields;
}

void Fields::Add(std::span<const Value> path, const Fields& below) {
  if (all_) return;
  if (!path.empty()) {
    const auto is_it = [&](const Value& name) { return Identical(name, path.front()); };
    const size_t slot = std::ranges::find_if(names_, is_it) - names_.begin();
    if (slot == names_.size()) {
      names_.push_back(path.front());
      children_.emplace_back();
    }
    children_[slot].Add(path.subspan(1), below);
  } else if (below.all_) {
    *this = All();
  } else {
    for (size_t i = 0; i < below.names_.size(); ++i) Add({&below.names_[i], 1}, below.children_[i]);
  }
}

const Fields* Fields::Find(const Value& name) const {
  if (all_) return this;
  const auto found =
      std::ranges::find_if(names_, [&](const Value& own) { return Identical(own, name); });
  return found == names_.end() ? nullptr : &children_[found - names_.begin()];
}

std::string Fields::ToString() const {
  if (all_) return "*";
  std::string text = "{";
  for (size_t i = 0; i < names_.size(); ++i) {
    if (i > 0) text += ", ";
    text += names_[i].as_text();
    if (!children_[i].all_) text += children_[i].ToString();
  }
  return text + "}";
}

Projection::Projection(const Fields& fields) {
  if (fields.all()) return;
  shape_ = Shape::Fixed(fields.names());
  for (const Value& name : fields.names()) children_.emplace_back(*fields.Find(name));
}

Value Projection::Apply(const Value& value) const {
  if (all() || !(value.is_list() || value.is_object())) return value;
  Value kept =
      value.is_list() ? Value::BlankList(value.items().size()) : Value::BlankObject(*shape_);
  const std::span<Value> items = kept.Edit();
  for (size_t i = 0; i < items.size(); ++i) {
    if (value.is_list()) {
      items[i] = Apply(value[i]);
    } else if (const Value* field = value.Find(shape_->names()[i])) {
      items[i] = children_[i].Apply(*field);
    }
  }
  return kept;
}

}  // namespace freshet
