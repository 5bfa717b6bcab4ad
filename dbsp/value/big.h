// Numbers of any size, for the steps of a calculation that 128 bits cannot hold.
// It includes GMP, so only source files of this folder may include it.
#pragma once

#include <gmpxx.h>

#include <limits>
#include <optional>

#include "dbsp/value/decimal.h"

namespace freshet {

// Every double is a whole multiple of 2^-kBinaryScale.
inline constexpr int kBinaryScale =
    std::numeric_limits<double>::digits - std::numeric_limits<double>::min_exponent;

mpz_class Big(Int128 number);
mpz_class BigPowerOfTen(int exponent);
// `times` copies of a double, in units of 2^-kBinaryScale.
mpz_class BinaryUnits(double number, int64_t times);
std::optional<Int128> Narrow(const mpz_class& number);

// In each of these, `bottom` is not zero.

// The double nearest to top / bottom, ties to even. `bottom` is positive.
double NearestDouble(const mpz_class& top, const mpz_class& bottom);
// The whole number nearest to top / bottom, halves away from zero.
mpz_class NearestWhole(const mpz_class& top, const mpz_class& bottom);
// The same to `scale` places, or to as many as fit. nullopt if the whole digits do not.
std::optional<Decimal> NearestDecimal(const mpz_class& top, const mpz_class& bottom, int scale);
// The same for the square root of top / bottom, both of them not negative.
std::optional<Decimal> NearestRoot(const mpz_class& top, const mpz_class& bottom, int scale);

// The first digit of a number in base 10,000, and its power. PostgreSQL picks scales by these.
struct LeadingGroup {
  int power = 0;
  int digit = 0;

  static LeadingGroup Of(const Decimal& number);
  static LeadingGroup Of(const mpz_class& units, int scale);
};

// The places that give a quotient at least 16 significant digits, and no fewer than `least`.
int QuotientScale(LeadingGroup top, LeadingGroup bottom, int least);

}  // namespace freshet
