// Decimal arithmetic with PostgreSQL's scales. Places that do not fit in 38 digits are rounded
// off, halves away from zero; whole digits that do not fit give nullopt.
#pragma once

#include <cstdint>
#include <optional>

#include "dbsp/value/decimal.h"

namespace freshet::decimal {

enum class Rounding : uint8_t { kNearest, kTowardZero, kDown, kUp };

inline Decimal Negated(const Decimal& a) { return {-a.units, a.scale}; }
std::optional<Decimal> Sum(const Decimal& a, const Decimal& b);
std::optional<Decimal> Product(const Decimal& a, const Decimal& b);

// In these three, `b` is not zero.
std::optional<Decimal> Quotient(const Decimal& a, const Decimal& b);
std::optional<Decimal> WholeQuotient(const Decimal& a, const Decimal& b);  // Toward zero.
std::optional<Decimal> Remainder(const Decimal& a, const Decimal& b);      // With the sign of `a`.

// Negative `places` round to tens, hundreds and so on.
std::optional<Decimal> Rounded(const Decimal& a, int64_t places,
                               Rounding rounding = Rounding::kNearest);
std::optional<Decimal> SquareRoot(const Decimal& a);  // `a` is not negative.

inline constexpr int kMostExponent = 10'000;
// `exponent` is within kMostExponent of zero, and not negative if `a` is zero.
std::optional<Decimal> Power(const Decimal& a, int exponent);

}  // namespace freshet::decimal
