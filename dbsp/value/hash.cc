#include "dbsp/value/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cmath>
#include <string>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"

namespace freshet {
namespace {

uint64_t HashContents(const Value& boxed) {
  if (boxed.is_text()) return XXH3_64bits(boxed.as_text().data(), boxed.as_text().size());
  auto hash = static_cast<uint64_t>(boxed.type());
  if (boxed.is_list()) {
    for (const Value& item : boxed.items()) hash = Mix(hash, Hash(item));
  } else {
    // A sum, so that field order does not count.
    const std::span<const uint64_t> names = boxed.shape().name_hashes();
    for (size_t i = 0; i < names.size(); ++i) hash += Mix(names[i], Hash(boxed[i]));
  }
  return hash;
}

// Appends bytes that are the same exactly for equal values.
void AppendCanonical(const Value& value, std::string& bytes) {
  const auto append = [&](Type type, auto word) {
    bytes += static_cast<char>(type);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof(word));
  };
  switch (value.type()) {
    case Type::kNull:
    case Type::kBool:
      return append(value.type(), value.is_bool() && value.as_bool());
    case Type::kInt:
    case Type::kDouble:
    case Type::kDecimal: {
      const Value number = CanonicalNumber(value);
      if (number.is_int()) return append(Type::kInt, number.as_int());
      if (number.is_double()) return append(Type::kDouble, number.as_double());
      append(Type::kDecimal, number.as_decimal().units);
      return append(Type::kDecimal, number.as_decimal().scale);
    }
    case Type::kTimestamp:
    case Type::kDate:
      return append(Type::kTimestamp, InstantOf(value));
    case Type::kInterval:
      return append(Type::kInterval, value.as_interval().Length());
    case Type::kText:
      append(Type::kText, value.as_text().size());
      bytes += value.as_text();
      return;
    case Type::kList:
      append(Type::kList, value.items().size());
      for (const Value& item : value.items()) AppendCanonical(item, bytes);
      return;
    case Type::kObject:
      append(Type::kObject, value.items().size());
      for (const uint32_t slot : value.shape().slots_by_name()) {
        AppendCanonical(value.shape().names()[slot], bytes);
        AppendCanonical(value[slot], bytes);
      }
      return;
  }
}

}  // namespace

Value CanonicalNumber(const Value& number) {
  if (number.is_int()) return number;
  if (number.is_double()) {
    const double real = number.as_double();
    const bool whole = real == std::trunc(real) && real >= -0x1p63 && real < 0x1p63;
    return whole ? Value::Int(static_cast<int64_t>(real)) : number;
  }
  const Decimal exact = number.as_decimal().WithoutTrailingZeros();
  if (exact.scale == 0 && exact.units == static_cast<int64_t>(exact.units)) {
    return Value::Int(static_cast<int64_t>(exact.units));
  }
  // No two numbers of 15 digits share a double, so such a number is its double's shortest digits.
  const bool few_digits = exact.units < PowerOfTen(15) && exact.units > -PowerOfTen(15);
  Value nearest = Value::Double(exact.ToDouble());
  return few_digits || Equal(nearest, number) ? nearest : Value::Of(exact);
}

uint64_t ValueHash::OfOther(const Value& value) {
  switch (value.type()) {
    case Type::kText:
    case Type::kList:
    case Type::kObject: {
      // Threads that race here all store the same number.
      std::atomic<uint32_t>& cache = value.box()->hash;
      uint32_t hash = cache.load(std::memory_order_relaxed);
      if (hash == 0) {
        hash = static_cast<uint32_t>(HashContents(value));
        cache.store(hash, std::memory_order_relaxed);
      }
      return Mix(hash, 0);
    }
    case Type::kDouble:
    case Type::kDecimal: {
      const Value number = CanonicalNumber(value);
      if (number.is_int()) return Hash(number);
      return Mix(std::bit_cast<uint64_t>(number.ToDouble()), Value::Tag(Type::kDouble));
    }
    case Type::kTimestamp:
    case Type::kDate:
      return Mix(InstantOf(value), Value::Tag(Type::kTimestamp));
    case Type::kInterval:
      return Mix(static_cast<uint64_t>(value.as_interval().Length()), Value::Tag(Type::kInterval));
    default:
      return Mix(value.low_, value.high_);
  }
}

Value Fingerprint(const Value& value) {
  thread_local std::string bytes;
  bytes.clear();
  AppendCanonical(value, bytes);
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return Value::Text({reinterpret_cast<const char*>(&hash), sizeof(hash) - 1});
}

}  // namespace freshet
