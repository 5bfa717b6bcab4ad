// The field names of an object, kept once for all objects that have the same ones.
//
// A shape dies with its last object, so names that are really data do not pile up.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "dbsp/value/value.h"

namespace freshet {

// A name to look for that finds its field in any letter case: the field in lower case if there is
// one, else the first. It is marked by a first byte that UTF-8 never has.
inline constexpr char kAnyCaseMark = '\xFF';
inline bool IsAnyCase(const Value& name) { return name.as_text().starts_with(kAnyCaseMark); }
inline std::string_view Unmarked(const Value& name) {
  return name.as_text().substr(IsAnyCase(name) ? 1 : 0);
}
Value InAnyCase(std::string_view name);
bool EqualInAnyCase(std::string_view a, std::string_view b);  // Of ASCII letters, as in SQL.

class Shape {
 public:
  struct Releaser {
    void operator()(const Shape* shape) const { shape->Release(); }
  };
  using Ref = std::unique_ptr<const Shape, Releaser>;

  // From a small cache that each thread keeps, so equal shapes are mostly the same one.
  static Ref Of(std::span<const Value> names);
  // For names that a plan fixes. The first few thousand such shapes live for ever, which spares
  // their objects a reference count that all threads would write to.
  static Ref Fixed(std::span<const Value> names);

  uint64_t id() const { return id_; }  // Never used again.
  size_t size() const { return names_.size(); }
  std::span<const Value> names() const { return names_; }
  std::span<const uint64_t> name_hashes() const { return name_hashes_; }
  std::span<const uint32_t> slots_by_name() const { return slots_by_name_; }
  // No object may have such a shape.
  bool repeats_a_name() const { return repeats_a_name_; }
  bool is_permanent() const { return permanent_; }
  bool HasNames(std::span<const Value> names) const;
  // size() if there is no such field.
  size_t SlotOf(const Value& name) const;

  void Retain() const {
    if (!permanent_) references_.fetch_add(1, std::memory_order_relaxed);
  }
  void Release() const {
    if (!permanent_ && references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

 private:
  Shape(std::span<const Value> names, bool permanent);

  uint64_t id_;
  std::vector<Value> names_;
  std::vector<uint64_t> name_hashes_;
  std::vector<uint32_t> slots_by_name_;
  mutable std::atomic<uint64_t> references_ = 1;
  bool permanent_;
  bool repeats_a_name_ = false;
};

inline Value Value::BlankObject(const Shape& shape) {
  shape.Retain();
  return Blank(Type::kObject, shape.size(), &shape);
}

// Takes the values. Of fields with one name, the first gives the place and the last the value.
Value MakeObject(std::span<const Value> names, std::span<Value> values);
Value MakeObject(std::initializer_list<std::pair<std::string_view, Value>> fields);

// Makes an object field by field, as Value::Set() would, but with one shape and not one for each.
class ObjectBuilder {
 public:
  void Set(Value name, Value value) {
    names_.push_back(std::move(name));
    values_.push_back(std::move(value));
  }
  void SetAllOf(const Value& object);  // What is no object has none.
  Value Finish() { return MakeObject(names_, values_); }

 private:
  std::vector<Value> names_;
  std::vector<Value> values_;
};

// Reads one field of many objects: after the first, by slot number. Threads may share one. It
// remembers the first permanent shape that it meets; of others, each thread keeps its own note.
class FieldReader {
 public:
  explicit FieldReader(Value name);

  const Value& name() const { return name_; }
  const Value* Find(const Value& object) const {
    if (!object.is_object()) return nullptr;
    const uint64_t known = std::atomic_ref(known_).load(std::memory_order_relaxed);
    if (known >> kSlotBits == std::bit_cast<uint64_t>(&object.shape())) [[likely]]
      return &object[known % (1 << kSlotBits)];
    return Search(object);
  }

 private:
  static constexpr int kSlotBits = 8;

  [[gnu::noinline]] const Value* Search(const Value& object) const;

  mutable uint64_t known_ = 0;  // A shape's address, and a slot.
  Value name_;
  uint64_t id_;
};

}  // namespace freshet
