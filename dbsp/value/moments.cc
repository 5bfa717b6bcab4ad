#include "dbsp/value/moments.h"

#include <cmath>
#include <map>

#include "dbsp/value/big.h"

namespace freshet {

struct Moments::Sums {
  static constexpr int kDoubles = Decimal::kMaxDigits + 1;

  struct Part {
    Int128 count = 0;
    mpz_class sum;
    mpz_class squares;
  };

  // How many of a part's units make 1.
  static mpz_class One(int scale) {
    return scale == kDoubles ? mpz_class(mpz_class(1) << kBinaryScale) : BigPowerOfTen(scale);
  }

  std::map<int, Part> by_scale;  // No part is all zeros.
};

void Moments::SumsDeleter::operator()(Sums* sums) const { delete sums; }

void Moments::Add(const Value& number, int64_t times) {
  if (sums_ == nullptr) sums_.reset(new Sums);
  const int scale = number.is_double() ? Sums::kDoubles : number.as_decimal().scale;
  const mpz_class units =
      number.is_double() ? BinaryUnits(number.as_double(), 1) : Big(number.as_decimal().units);
  const mpz_class weighted = units * times;
  Sums::Part& part = sums_->by_scale[scale];
  part.count += times;
  part.sum += weighted;
  part.squares += weighted * units;
  if (part.count == 0 && part.sum == 0 && part.squares == 0) sums_->by_scale.erase(scale);
}

std::optional<Value> Moments::Spread(bool of_sample, bool root) const {
  if (sums_ == nullptr || sums_->by_scale.empty()) return Value();
  const int widest = sums_->by_scale.rbegin()->first;
  mpz_class one = 1;
  for (const auto& [scale, part] : sums_->by_scale) one = lcm(one, Sums::One(scale));
  Sums::Part all;
  for (const auto& [scale, part] : sums_->by_scale) {
    const mpz_class factor = one / Sums::One(scale);
    all.count += part.count;
    all.sum += part.sum * factor;
    all.squares += part.squares * factor * factor;
  }
  const Int128 freedom = all.count - (of_sample ? 1 : 0);
  if (freedom <= 0) return Value();

  const mpz_class top = Big(all.count) * all.squares - all.sum * all.sum;
  const mpz_class pairs = Big(all.count) * Big(freedom);
  const mpz_class bottom = pairs * one * one;
  if (widest == Sums::kDoubles) {
    const double variance = top <= 0 ? 0 : NearestDouble(top, bottom);
    if (!std::isfinite(variance)) return std::nullopt;
    return Value::Double(root ? std::sqrt(variance) : variance);
  }
  if (top <= 0) return Value::Of(Decimal());
  const int scale =
      QuotientScale(LeadingGroup::Of(top, 2 * widest), LeadingGroup::Of(pairs, 0), 2 * widest);
  // PostgreSQL takes the root of the variance after rounding it.
  const mpz_class unit = BigPowerOfTen(scale);
  const std::optional<Decimal> spread =
      root ? NearestRoot(NearestWhole(top * unit, bottom), unit, scale)
           : NearestDecimal(top, bottom, scale);
  return spread ? std::optional(Value::Of(*spread)) : std::nullopt;
}

}  // namespace freshet
