#include "dbsp/value/big.h"

#include <algorithm>
#include <cmath>

namespace freshet {
namespace {

constexpr int kMantissaBits = std::numeric_limits<double>::digits;

int BitsOf(const mpz_class& number) {
  return static_cast<int>(mpz_sizeinbase(number.get_mpz_t(), 2));
}

// The first of `scale` places and fewer at which `units_at` gives a number that fits.
std::optional<Decimal> WithPlacesThatFit(int scale, auto units_at) {
  for (int places = std::min(scale, Decimal::kMaxDigits); places >= 0; --places) {
    const std::optional<Int128> units = Narrow(units_at(places));
    if (const auto fitted = units ? Decimal::Make(*units, places) : std::nullopt) return fitted;
  }
  return std::nullopt;
}

}  // namespace

mpz_class Big(Int128 number) {
  return (mpz_class(static_cast<int64_t>(number >> 64)) << 64) + static_cast<uint64_t>(number);
}

mpz_class BigPowerOfTen(int exponent) {
  mpz_class power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, exponent);
  return power;
}

mpz_class BinaryUnits(double number, int64_t times) {
  int exponent = 0;
  std::frexp(number, &exponent);
  const int lowest_bit = std::max(exponent - kMantissaBits, -kBinaryScale);
  const auto mantissa = static_cast<int64_t>(std::ldexp(number, -lowest_bit));
  return mpz_class(mantissa) * times << (lowest_bit + kBinaryScale);
}

std::optional<Int128> Narrow(const mpz_class& number) {
  if (BitsOf(number) > 127) return std::nullopt;
  const mpz_class high = number >> 64;
  const mpz_class low = number - (high << 64);
  return Int128{high.get_si()} * (Int128{1} << 64) + low.get_ui();
}

double NearestDouble(const mpz_class& top, const mpz_class& bottom) {
  // In units of 2^-kBinaryScale, drop the bits that a double has no room for.
  const mpz_class scaled = abs(top) << kBinaryScale;
  const int dropped = std::max(0, BitsOf(scaled / bottom) - kMantissaBits);
  const mpz_class unit = bottom << dropped;
  uint64_t mantissa = mpz_class(scaled / unit).get_ui();
  const int to_half = cmp(mpz_class(scaled % unit * 2), unit);
  if (to_half > 0 || (to_half == 0 && mantissa % 2 == 1)) ++mantissa;
  return sgn(top) * std::ldexp(static_cast<double>(mantissa), dropped - kBinaryScale);
}

mpz_class NearestWhole(const mpz_class& top, const mpz_class& bottom) {
  return (2 * abs(top) + abs(bottom)) / (2 * abs(bottom)) * (sgn(top) * sgn(bottom));
}

std::optional<Decimal> NearestDecimal(const mpz_class& top, const mpz_class& bottom, int scale) {
  return WithPlacesThatFit(
      scale, [&](int places) { return NearestWhole(top * BigPowerOfTen(places), bottom); });
}

std::optional<Decimal> NearestRoot(const mpz_class& top, const mpz_class& bottom, int scale) {
  // Twice the root, rounded down, tells on which side of a half the root lies.
  return WithPlacesThatFit(scale, [&](int places) -> mpz_class {
    return (sqrt(4 * top * BigPowerOfTen(2 * places) / bottom) + 1) / 2;
  });
}

LeadingGroup LeadingGroup::Of(const Decimal& number) {
  if (number.units == 0) return {};
  const Int128 size = number.units < 0 ? -number.units : number.units;
  int digits = 1;
  while (size >= PowerOfTen(digits)) ++digits;
  const int power = (digits - 1 - number.scale) >> 2;
  const int below = 4 * power + number.scale;
  return {power,
          static_cast<int>(below < 0 ? size * PowerOfTen(-below) : size / PowerOfTen(below))};
}

LeadingGroup LeadingGroup::Of(const mpz_class& units, int scale) {
  // Digits after the first few do not matter.
  const int dropped = std::max(0, static_cast<int>(mpz_sizeinbase(units.get_mpz_t(), 10)) - 8);
  return Of(Decimal{mpz_class(units / BigPowerOfTen(dropped)).get_si(), scale - dropped});
}

int QuotientScale(LeadingGroup top, LeadingGroup bottom, int least) {
  const int power = top.power - bottom.power - (top.digit <= bottom.digit ? 1 : 0);
  return std::max(16 - 4 * power, least);
}

}  // namespace freshet
