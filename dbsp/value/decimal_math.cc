#include "dbsp/value/decimal_math.h"

#include <algorithm>
#include <cstdlib>

#include "dbsp/value/big.h"

namespace freshet::decimal {
namespace {

// The units at a scale that is no less than the number's own.
std::optional<Int128> UnitsAt(const Decimal& a, int scale) {
  const int shift = scale - a.scale;
  Int128 units = 0;
  if (shift > Decimal::kMaxDigits || __builtin_mul_overflow(a.units, PowerOfTen(shift), &units))
    return std::nullopt;
  return units;
}

mpz_class BigUnitsAt(const Decimal& a, int scale) {
  return Big(a.units) * BigPowerOfTen(scale - a.scale);
}

Int128 Magnitude(Int128 number) { return number < 0 ? -number : number; }

Int128 DivideRounding(Int128 top, Int128 bottom, Rounding rounding) {
  const Int128 rest = Magnitude(top % bottom);
  const bool negative = (top < 0) != (bottom < 0);
  const bool away = rounding == Rounding::kNearest
                        ? rest >= Magnitude(bottom) - rest
                        : rest != 0 && rounding == (negative ? Rounding::kDown : Rounding::kUp);
  if (!away) return top / bottom;
  return top / bottom + (negative ? -1 : 1);
}

}  // namespace

std::optional<Decimal> Sum(const Decimal& a, const Decimal& b) {
  const int scale = std::max(a.scale, b.scale);
  const std::optional<Int128> x = UnitsAt(a, scale);
  const std::optional<Int128> y = UnitsAt(b, scale);
  if (Int128 units = 0; x && y && !__builtin_add_overflow(*x, *y, &units)) {
    if (const auto sum = Decimal::Make(units, scale)) return sum;
  }
  return NearestDecimal(BigUnitsAt(a, scale) + BigUnitsAt(b, scale), BigPowerOfTen(scale), scale);
}

std::optional<Decimal> Product(const Decimal& a, const Decimal& b) {
  if (const auto product = a.Times(b)) return product;
  const int scale = a.scale + b.scale;
  return NearestDecimal(Big(a.units) * Big(b.units), BigPowerOfTen(scale), scale);
}

std::optional<Decimal> Quotient(const Decimal& a, const Decimal& b) {
  const int common = std::max(a.scale, b.scale);
  const int scale = QuotientScale(LeadingGroup::Of(a), LeadingGroup::Of(b), common);
  if (const std::optional<Int128> top = UnitsAt(a, scale + b.scale)) {
    const Int128 units = DivideRounding(*top, b.units, Rounding::kNearest);
    if (const auto quotient = Decimal::Make(units, scale)) return quotient;
  }
  return NearestDecimal(BigUnitsAt(a, common), BigUnitsAt(b, common), scale);
}

std::optional<Decimal> WholeQuotient(const Decimal& a, const Decimal& b) {
  const int scale = std::max(a.scale, b.scale);
  const std::optional<Int128> x = UnitsAt(a, scale);
  const std::optional<Int128> y = UnitsAt(b, scale);
  if (x && y) return Decimal::Make(*x / *y, 0);
  return NearestDecimal(BigUnitsAt(a, scale) / BigUnitsAt(b, scale), 1, 0);
}

std::optional<Decimal> Remainder(const Decimal& a, const Decimal& b) {
  const int scale = std::max(a.scale, b.scale);
  const std::optional<Int128> x = UnitsAt(a, scale);
  const std::optional<Int128> y = UnitsAt(b, scale);
  if (x && y) return Decimal::Make(*x % *y, scale);
  return NearestDecimal(BigUnitsAt(a, scale) % BigUnitsAt(b, scale), BigPowerOfTen(scale), scale);
}

std::optional<Decimal> Rounded(const Decimal& a, int64_t places, Rounding rounding) {
  int scale =
      static_cast<int>(std::clamp<int64_t>(places, -Decimal::kMaxDigits - 1, Decimal::kMaxDigits));
  if (scale >= a.scale) {
    while (Magnitude(a.units) >= PowerOfTen(Decimal::kMaxDigits - (scale - a.scale))) --scale;
    return Decimal{a.units * PowerOfTen(scale - a.scale), scale};
  }
  if (a.scale - scale > Decimal::kMaxDigits) return Decimal();
  const Int128 units = DivideRounding(a.units, PowerOfTen(a.scale - scale), rounding);
  return scale >= 0 ? Decimal::Make(units, scale) : Decimal::Make(units * PowerOfTen(-scale), 0);
}

std::optional<Decimal> SquareRoot(const Decimal& a) {
  const int scale = std::max(15 - 2 * LeadingGroup::Of(a).power, a.scale);
  return NearestRoot(Big(a.units), BigPowerOfTen(a.scale), scale);
}

std::optional<Decimal> Power(const Decimal& a, int exponent) {
  mpz_class top;
  mpz_pow_ui(top.get_mpz_t(), Big(a.units).get_mpz_t(), std::abs(exponent));
  mpz_class bottom = BigPowerOfTen(a.scale * std::abs(exponent));
  if (exponent < 0) top.swap(bottom);
  return NearestDecimal(top, bottom, std::max(16, a.scale));
}

}  // namespace freshet::decimal
