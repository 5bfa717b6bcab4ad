// The two equalities, and the total order that goes with each.
//
// By value:    1 equals 1.0, and field order does not count. Keys, comparisons and groups use it.
// By spelling: number type, scale and field order count too. Z-sets use it, because an expression
//              can tell 1 from 1.0, and a retraction must undo exactly what its insertion did.
#pragma once

#include "dbsp/value/value.h"

namespace freshet {

// The general cases of the inline functions below.
int CompareAny(const Value& a, const Value& b);
bool IdenticalBoxes(const Value& a, const Value& b);
// Orders two values that are equal by value; zero if they are identical.
int CompareSpellings(const Value& a, const Value& b);

template <class T>
int Sign(const T& a, const T& b) {
  return static_cast<int>(b < a) - static_cast<int>(a < b);
}

// Types that compare with one another share the first of them.
inline Type TypeFamily(const Value& value) {
  if (value.is_number()) return Type::kInt;
  return value.type() == Type::kDate ? Type::kTimestamp : value.type();
}

// Negative, zero or positive, by value: null, booleans, numbers, times, text, lists, objects.
inline int Compare(const Value& a, const Value& b) {
  return a.is_int() && b.is_int() ? Sign(a.as_int(), b.as_int()) : CompareAny(a, b);
}

inline bool Equal(const Value& a, const Value& b) {
  if (a.SameBits(b)) return true;
  if (a.is_text()) return a.is_boxed() && b.is_text() && a.as_text() == b.as_text();
  return Compare(a, b) == 0;
}

inline bool Identical(const Value& a, const Value& b) {
  return a.SameBits(b) || (a.is_boxed() && b.is_boxed() && IdenticalBoxes(a, b));
}

// By value, then by spelling.
inline int CompareSpelled(const Value& a, const Value& b) {
  if (a.is_int() && b.is_int()) return Sign(a.as_int(), b.as_int());
  const int order = CompareAny(a, b);
  return order != 0 ? order : CompareSpellings(a, b);
}

// Never contradicts Compare(), and mostly settles it: sort by this first.
uint64_t SortPrefix(const Value& value);

struct IsEqual {
  bool operator()(const Value& a, const Value& b) const { return Equal(a, b); }
};
struct IsIdentical {
  bool operator()(const Value& a, const Value& b) const { return Identical(a, b); }
};
struct ValueLess {
  bool operator()(const Value& a, const Value& b) const { return Compare(a, b) < 0; }
};
struct SpelledLess {
  bool operator()(const Value& a, const Value& b) const { return CompareSpelled(a, b) < 0; }
};

// A timestamp or a date, in microseconds since 1970.
inline int64_t InstantOf(const Value& time) {
  return time.type() == Type::kDate ? time.as_date().days * kMicrosPerDay
                                    : time.as_timestamp().micros;
}

}  // namespace freshet
