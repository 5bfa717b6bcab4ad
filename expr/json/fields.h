// Which parts of a document are read, and how to keep just those.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "dbsp/value/shape.h"

namespace freshet {

// A tree of field names. A node stands for the whole value, or for some fields of it. Lists are
// see-through: a node applies to each item, and the length is always read.
class Fields {
 public:
  static Fields All();

  bool all() const { return all_; }
  // Makes sure that the value at this path is read, and `below` of it.
  void Add(std::span<const Value> path, const Fields& below);
  // What is read of one field; nullptr for nothing. A name in any case reads the field in lower
  // case as far as it says, and other spellings whole.
  const Fields* Find(const Value& name) const;
  std::span<const Value> names() const { return names_; }
  std::string ToString() const;  // `*`, or `{id, items{qty}}`.

 private:
  friend class Projection;

  Fields& Child(std::string_view name, bool any_case);

  bool all_ = false;
  bool any_case_ = false;  // Of this node's name.
  std::vector<Value> names_;
  std::vector<Fields> children_;
};

// Fields, made ready for cutting documents down. An object that is read in part gets one fixed
// shape, with null for what it lacks: no reader of those fields can tell the difference. Only
// where a name in any case finds another spelling does the object keep its own names.
class Projection {
 public:
  Projection() = default;  // Keeps everything.
  explicit Projection(const Fields& fields);

  bool all() const { return shape_ == nullptr; }
  const Shape& shape() const { return *shape_; }
  const Projection& child(size_t slot) const { return children_[slot]; }

  // Whether an object that was cut down to these values may have had another spelling of a name.
  bool MayLackASpelling(std::span<const Value> kept) const {
    return std::ranges::any_of(any_case_slots_, [&](size_t slot) { return kept[slot].is_null(); });
  }
  bool IsOtherSpelling(std::string_view name) const;
  // What is kept of the field with this name; nullptr for nothing.
  const Projection* ForField(const Value& name) const;

  Value Apply(const Value& value) const;

 private:
  Value ApplyWithOwnNames(const Value& object) const;

  Shape::Ref shape_;
  std::vector<size_t> any_case_slots_;
  std::vector<Projection> children_;
};

}  // namespace freshet
