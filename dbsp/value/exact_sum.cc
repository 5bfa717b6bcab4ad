#include "dbsp/value/exact_sum.h"

#include <gmpxx.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

namespace freshet {
namespace {

constexpr int kMantissaBits = std::numeric_limits<double>::digits;
// Every double is a whole multiple of 2^-kBinaryScale.
constexpr int kBinaryScale = kMantissaBits - std::numeric_limits<double>::min_exponent;

mpz_class Big(Int128 number) {
  return (mpz_class(static_cast<int64_t>(number >> 64)) << 64) + static_cast<uint64_t>(number);
}

int BitsOf(const mpz_class& number) {
  return static_cast<int>(mpz_sizeinbase(number.get_mpz_t(), 2));
}

std::optional<Int128> Narrow(const mpz_class& number) {
  if (BitsOf(number) > 127) return std::nullopt;
  const mpz_class high = number >> 64;
  const mpz_class low = number - (high << 64);
  return Int128{high.get_si()} * (Int128{1} << 64) + low.get_ui();
}

// The double nearest to top / bottom, ties to even. `bottom` is positive.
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

}  // namespace

struct ExactSum::Wide {
  mpz_class doubles;   // In units of 2^-kBinaryScale.
  mpz_class decimals;  // In units of 10^-kMaxDigits.
  int64_t double_terms = 0;
  std::map<int, int64_t> decimal_terms;  // By scale.

  mpz_class DecimalsPlus(Int128 integers) const {
    return decimals + Big(integers) * Big(PowerOfTen(Decimal::kMaxDigits));
  }
};

void ExactSum::WideDeleter::operator()(Wide* wide) const { delete wide; }

void ExactSum::AddWide(const Value& number, int64_t times) {
  if (wide_ == nullptr) wide_.reset(new Wide);
  if (number.is_double()) {
    int exponent = 0;
    std::frexp(number.as_double(), &exponent);
    const int lowest_bit = std::max(exponent - kMantissaBits, -kBinaryScale);
    const auto mantissa = static_cast<int64_t>(std::ldexp(number.as_double(), -lowest_bit));
    wide_->doubles += mpz_class(mantissa) * times << (lowest_bit + kBinaryScale);
    wide_->double_terms += times;
    return;
  }
  const Decimal term = number.as_decimal();
  wide_->decimals += Big(term.units) * Big(PowerOfTen(Decimal::kMaxDigits - term.scale)) * times;
  if (number.is_int()) return;
  int64_t& terms = wide_->decimal_terms[term.scale];
  terms += times;
  if (terms == 0) wide_->decimal_terms.erase(term.scale);
}

std::optional<Value> ExactSum::Total() const {
  std::optional<Int128> units = integers_;
  if (wide_ != nullptr) {
    if (wide_->double_terms != 0) {
      const double total = Mean(1);
      return std::isfinite(total) ? std::optional(Value::Double(total)) : std::nullopt;
    }
    const bool decimal = !wide_->decimal_terms.empty();
    const int scale = decimal ? wide_->decimal_terms.rbegin()->first : 0;
    units = Narrow(wide_->DecimalsPlus(integers_) / Big(PowerOfTen(Decimal::kMaxDigits - scale)));
    if (units && decimal) {
      const std::optional<Decimal> total = Decimal::Make(*units, scale);
      return total ? std::optional(Value::Of(*total)) : std::nullopt;
    }
  }
  if (!units || *units != static_cast<int64_t>(*units)) return std::nullopt;
  return Value::Int(static_cast<int64_t>(*units));
}

double ExactSum::Mean(int64_t count) const {
  constexpr Int128 kExact = Int128{1} << kMantissaBits;
  if (wide_ == nullptr) {
    if (integers_ > -kExact && integers_ < kExact && count < kExact) {
      return static_cast<double>(integers_) / static_cast<double>(count);
    }
    return NearestDouble(Big(integers_), count);
  }
  const mpz_class decimal_one = Big(PowerOfTen(Decimal::kMaxDigits));
  return NearestDouble(
      (wide_->DecimalsPlus(integers_) << kBinaryScale) + wide_->doubles * decimal_one,
      (decimal_one << kBinaryScale) * count);
}

}  // namespace freshet
