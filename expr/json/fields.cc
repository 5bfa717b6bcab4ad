#include "expr/json/fields.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "dbsp/value/compare.h"

namespace freshet {
namespace {

bool DifferInCaseOnly(std::string_view a, std::string_view b) {
  return EqualInAnyCase(a, b) && a != b;
}

}  // namespace

Fields Fields::All() {
  Fields fields;
  fields.all_ = true;
  return fields;
}

Fields& Fields::Child(std::string_view name, bool any_case) {
  const size_t slot = std::ranges::find(names_, name, &Value::as_text) - names_.begin();
  if (slot == names_.size()) {
    names_.push_back(Value::Text(name));
    children_.emplace_back();
  }
  children_[slot].any_case_ |= any_case;
  return children_[slot];
}

void Fields::Add(std::span<const Value> path, const Fields& below) {
  if (all_) return;
  if (!path.empty()) {
    Child(Unmarked(path.front()), IsAnyCase(path.front())).Add(path.subspan(1), below);
  } else if (below.all_) {
    all_ = true;
    names_.clear();
    children_.clear();
  } else {
    for (size_t i = 0; i < below.names_.size(); ++i)
      Child(below.names_[i].as_text(), below.children_[i].any_case_).Add({}, below.children_[i]);
  }
}

const Fields* Fields::Find(const Value& name) const {
  static const Fields kWhole = All();
  if (all_) return this;
  for (size_t i = 0; i < names_.size(); ++i) {
    if (children_[i].any_case_ && DifferInCaseOnly(names_[i].as_text(), name.as_text()))
      return &kWhole;
  }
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
  for (const Fields& child : fields.children_) {
    if (child.any_case_) any_case_slots_.push_back(children_.size());
    children_.emplace_back(child);
  }
}

// The names in any case are kept in lower case.
bool Projection::IsOtherSpelling(std::string_view name) const {
  if (any_case_slots_.empty() || std::ranges::none_of(name, absl::ascii_isupper)) return false;
  const Value lower = Value::Text(absl::AsciiStrToLower({name.data(), name.size()}));
  return std::ranges::binary_search(any_case_slots_, shape_->SlotOf(lower));
}

const Projection* Projection::ForField(const Value& name) const {
  static const Projection kWhole;
  if (IsOtherSpelling(name.as_text())) return &kWhole;
  const size_t slot = shape_->SlotOf(name);
  return slot < children_.size() ? &children_[slot] : nullptr;
}

Value Projection::ApplyWithOwnNames(const Value& object) const {
  ObjectBuilder cut;
  for (size_t i = 0; i < object.items().size(); ++i) {
    const Value& name = object.shape().names()[i];
    if (const Projection* kept = ForField(name)) cut.Set(name, kept->Apply(object[i]));
  }
  return cut.Finish();
}

Value Projection::Apply(const Value& value) const {
  if (all() || !value.has_items()) return value;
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
  const auto is_other = [&](const Value& name) { return IsOtherSpelling(name.as_text()); };
  const bool respelled = value.is_object() && MayLackASpelling(items) &&
                         std::ranges::any_of(value.shape().names(), is_other);
  return respelled ? ApplyWithOwnNames(value) : kept;
}

}  // namespace freshet
