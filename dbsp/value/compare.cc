#include "dbsp/value/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "dbsp/value/shape.h"

namespace freshet {
namespace {

int CompareWithDouble(const Value& number, double other) {
  // Rounding keeps order, so digits matter only where both round to the same double.
  if (const int order = Sign(number.ToDouble(), other); order != 0 || number.is_double())
    return order;
  const std::optional<Decimal> digits = Decimal::FromDouble(other);
  return digits ? Compare(number.as_decimal(), *digits) : Sign(0.0, other);
}

int CompareNumbers(const Value& a, const Value& b) {
  if (b.is_double()) return CompareWithDouble(a, b.as_double());
  if (a.is_double()) return -CompareWithDouble(b, a.as_double());
  return Compare(a.as_decimal(), b.as_decimal());
}

int CompareItems(std::span<const Value> a, std::span<const Value> b,
                 int (*compare)(const Value&, const Value&)) {
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    if (const int order = compare(a[i], b[i]); order != 0) return order;
  }
  return Sign(a.size(), b.size());
}

int CompareObjects(const Value& a, const Value& b) {
  const Shape& a_shape = a.shape();
  const Shape& b_shape = b.shape();
  for (size_t i = 0; i < std::min(a_shape.size(), b_shape.size()); ++i) {
    const size_t a_slot = a_shape.slots_by_name()[i];
    const size_t b_slot = b_shape.slots_by_name()[i];
    int order =
        &a_shape == &b_shape ? 0 : CompareAny(a_shape.names()[a_slot], b_shape.names()[b_slot]);
    if (order == 0) order = Compare(a[a_slot], b[b_slot]);
    if (order != 0) return order;
  }
  return Sign(a_shape.size(), b_shape.size());
}

// 60 bits that order values within their family.
uint64_t PrefixInFamily(const Value& value) {
  constexpr uint64_t kSignBit = uint64_t{1} << 63;
  switch (TypeFamily(value)) {
    case Type::kBool:
      return value.as_bool() ? 1 : 0;
    case Type::kInt: {
      const auto bits = std::bit_cast<uint64_t>(value.ToDouble() + 0.0);  // -0.0 becomes 0.0.
      return ((bits & kSignBit) != 0 ? ~bits : bits | kSignBit) >> 4;
    }
    case Type::kTimestamp:
      return (static_cast<uint64_t>(InstantOf(value)) ^ kSignBit) >> 4;
    case Type::kText: {
      uint64_t first_bytes = 0;
      value.as_text().copy(reinterpret_cast<char*>(&first_bytes), sizeof(first_bytes));
      return __builtin_bswap64(first_bytes) >> 4;
    }
    case Type::kList:
      return value.items().empty() ? 0 : SortPrefix(value[0]) >> 4;
    default:
      return 0;
  }
}

}  // namespace

int CompareAny(const Value& a, const Value& b) {
  if (a.SameBits(b)) return 0;
  const Type family = TypeFamily(a);
  if (family != TypeFamily(b)) return Sign(family, TypeFamily(b));
  switch (family) {
    case Type::kBool:
      return Sign(a.as_bool(), b.as_bool());
    case Type::kInt:
      return CompareNumbers(a, b);
    case Type::kTimestamp:
      return Sign(InstantOf(a), InstantOf(b));
    case Type::kInterval:
      return Sign(a.as_interval().Length(), b.as_interval().Length());
    case Type::kText:
      return Sign(a.as_text().compare(b.as_text()), 0);
    case Type::kList:
      return CompareItems(a.items(), b.items(), Compare);
    default:
      return CompareObjects(a, b);
  }
}

int CompareSpellings(const Value& a, const Value& b) {
  if (a.SameBits(b)) return 0;
  if (a.type() != b.type()) return Sign(a.type(), b.type());
  switch (a.type()) {
    case Type::kDouble:
      return Sign(std::signbit(a.as_double()), std::signbit(b.as_double()));
    case Type::kDecimal:
      return Sign(a.as_decimal().scale, b.as_decimal().scale);
    case Type::kInterval: {
      const auto parts = [](const Interval& i) { return std::pair(i.months, i.days); };
      return Sign(parts(a.as_interval()), parts(b.as_interval()));
    }
    case Type::kObject:
      if (const int order = CompareItems(a.shape().names(), b.shape().names(), Compare);
          order != 0) {
        return order;
      }
      [[fallthrough]];
    case Type::kList:
      return CompareItems(a.items(), b.items(), CompareSpellings);
    default:
      return 0;
  }
}

bool IdenticalBoxes(const Value& a, const Value& b) {
  if (!a.SameTypeAndSize(b)) return false;
  if (a.is_object()) {
    if (&a.shape() != &b.shape() && !a.shape().HasNames(b.shape().names())) return false;
  } else if (!a.is_list()) {
    return a.is_text() ? a.as_text() == b.as_text() : CompareSpelled(a, b) == 0;
  }
  for (size_t i = 0; i < a.items().size(); ++i) {
    if (!Identical(a[i], b[i])) return false;
  }
  return true;
}

uint64_t SortPrefix(const Value& value) {
  return static_cast<uint64_t>(TypeFamily(value)) << 60 | PrefixInFamily(value);
}

}  // namespace freshet
