// Hashes of values. Values that are equal hash alike, so one hash serves both equalities.
// There is no random seed: a key picks the same shard in every process.
#pragma once

#include "dbsp/value/value.h"

namespace freshet {

inline uint64_t Mix(uint64_t a, uint64_t b) {
  const auto fold = [](uint64_t word) {
    const Uint128 product = Uint128{word} * 0x9E3779B97F4A7C15U;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  return fold(fold(a ^ 0x2545F4914F6CDD1DU) + b);
}

class ValueHash {
 public:
  [[gnu::always_inline]] uint64_t operator()(const Value& value) const {
    if (value.is_int() || (value.high_ & Value::kShortTextBit) != 0)
      return Mix(value.low_, value.high_);
    if (value.has_items()) {
      if (const uint32_t cached = value.box()->hash.load(std::memory_order_relaxed))
        return Mix(cached, 0);
    }
    return OfOther(value);
  }

 private:
  static uint64_t OfOther(const Value& value);
};

inline uint64_t Hash(const Value& value) { return ValueHash()(value); }

// One spelling for all equal numbers: an integer if it is one, else a double if one is equal,
// else a decimal with no trailing zeros.
Value CanonicalNumber(const Value& number);

// 120 bits that stand for a value, up to equality of value, where keeping it would cost too much.
// The result is text only in type: it is not UTF-8. Sinks store it in users' tables, as `_key`.
Value Fingerprint(const Value& value);

}  // namespace freshet
