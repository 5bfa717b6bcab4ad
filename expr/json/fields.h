// Which parts of a document are read, and how to keep just those.
#pragma once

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
  // What is read of one field; nullptr for nothing.
  const Fields* Find(const Value& name) const;
  std::span<const Value> names() const { return names_; }
  std::string ToString() const;  // `*`, or `{id, items{qty}}`.

 private:
  bool all_ = false;
  std::vector<Value> names_;
  std::vector<Fields> children_;
};

// Fields, made ready for cutting documents down. An object that is read in part gets one fixed
// shape, with null for what it lacks: no reader of those fields can tell the difference.
class Projection {
 public:
  Projection() = default;  // Keeps everything.
  explicit Projection(const Fields& fields);

  bool all() const { return shape_ == nullptr; }
  const Shape& shape() const { return *shape_; }
  const Projection& child(size_t slot) const { return children_[slot]; }

  Value Apply(const Value& value) const;

 private:
  Shape::Ref shape_;
  std::vector<Projection> children_;
};

}  // namespace freshet
