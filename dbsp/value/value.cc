#include "dbsp/value/value.h"

#include <algorithm>
#include <array>

#include "dbsp/value/shape.h"

namespace freshet {

constinit const Value kNull;

std::string_view TypeName(Type type) {
  constexpr std::array<std::string_view, 11> kNames = {
      "null",   "a boolean",   "an integer", "a double", "a decimal", "a timestamp",
      "a date", "an interval", "text",       "a list",   "an object"};
  return kNames[static_cast<size_t>(type)];
}

Value Value::Of(const Decimal& number) {
  if (number.units == static_cast<int64_t>(number.units)) {
    return {static_cast<uint64_t>(number.units), Tag(Type::kDecimal) | number.scale};
  }
  Value wide = Boxed(Type::kDecimal, sizeof(number), sizeof(number), nullptr);
  std::memcpy(wide.payload<char>(), &number, sizeof(number));
  return wide;
}

Value Value::Of(const Interval& interval) {
  Value boxed = Boxed(Type::kInterval, sizeof(interval), sizeof(interval), nullptr);
  std::memcpy(boxed.payload<char>(), &interval, sizeof(interval));
  return boxed;
}

Value Value::LongText(std::string_view text) {
  Value boxed = Boxed(Type::kText, text.size(), text.size(), nullptr);
  std::ranges::copy(text, boxed.payload<char>());
  return boxed;
}

Value Value::List(std::span<const Value> items) {
  Value list = Boxed(Type::kList, items.size(), items.size_bytes(), nullptr);
  std::uninitialized_copy(items.begin(), items.end(), list.payload<Value>());
  return list;
}

Value Value::Concatenated(std::span<const Value> first, std::span<const Value> second) {
  Value list = BlankList(first.size() + second.size());
  std::ranges::copy(second, std::ranges::copy(first, list.payload<Value>()).out);
  return list;
}

double Value::ToDouble() const {
  if (is_double()) return as_double();
  return is_int() ? static_cast<double>(as_int()) : as_decimal().ToDouble();
}

const Value* Value::Find(const Value& name) const {
  if (!is_object()) return nullptr;
  const size_t slot = shape().SlotOf(name);
  return slot < size() ? &(*this)[slot] : nullptr;
}

void Value::Set(const Value& name, Value value) {
  const size_t slot = shape().SlotOf(name);
  if (slot == size()) {
    std::vector<Value> names(shape().names().begin(), shape().names().end());
    names.push_back(name);
    Value wider = BlankObject(*Shape::Of(names));
    std::ranges::copy(items(), wider.payload<Value>());
    *this = std::move(wider);
  }
  Edit()[slot] = std::move(value);
}

size_t Value::BoxedBytes() const {
  if (!is_boxed()) return 0;
  if (!has_items()) return sizeof(Box) + size();
  size_t bytes = sizeof(Box) + items().size_bytes();
  for (const Value& item : items()) bytes += item.BoxedBytes();
  return bytes;
}

void Value::Unshare() {
  if (is_object()) shape().Retain();
  Value copy = Boxed(type(), size(), size() * sizeof(Value), box()->shape);
  std::uninitialized_copy_n(payload<Value>(), size(), copy.payload<Value>());
  *this = std::move(copy);
}

void Value::Destroy() {
  const bool of_values = has_items();
  if (of_values) std::destroy_n(payload<Value>(), size());
  if (is_object()) shape().Release();
  BoxCache::Free(box(), sizeof(Box) + size() * (of_values ? sizeof(Value) : 1));
}

}  // namespace freshet
