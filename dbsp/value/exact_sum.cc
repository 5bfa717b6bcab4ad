#include "dbsp/value/exact_sum.h"

#include <cmath>
#include <limits>
#include <map>

#include "dbsp/value/big.h"

namespace freshet {

struct ExactSum::Wide {
  struct Terms {
    int64_t count = 0;
    Int128 units = 0;  // Their sum, but for what has been spilt.
  };

  mpz_class doubles;   // In units of 2^-kBinaryScale.
  mpz_class decimals;  // In units of 10^-kMaxDigits: what 128 bits could not hold.
  int64_t double_terms = 0;
  std::map<int, Terms> decimal_terms;  // By scale.

  static mpz_class Widened(Int128 units, int scale) {
    return Big(units) * Big(PowerOfTen(Decimal::kMaxDigits - scale));
  }
  mpz_class DecimalsPlus(Int128 integers) const {
    mpz_class total = decimals + Widened(integers, 0);
    for (const auto& [scale, terms] : decimal_terms) total += Widened(terms.units, scale);
    return total;
  }
};

void ExactSum::WideDeleter::operator()(Wide* wide) const { delete wide; }

void ExactSum::AddWide(const Value& number, int64_t times) {
  if (wide_ == nullptr) wide_.reset(new Wide);
  if (number.is_double()) {
    wide_->doubles += BinaryUnits(number.as_double(), times);
    wide_->double_terms += times;
    return;
  }
  const Decimal term = number.as_decimal();
  if (number.is_int()) return void(wide_->decimals += Wide::Widened(term.units, 0) * times);
  Wide::Terms& terms = wide_->decimal_terms[term.scale];
  Int128 units = 0;
  if (__builtin_mul_overflow(term.units, times, &units) ||
      __builtin_add_overflow(units, terms.units, &units)) {
    wide_->decimals += Wide::Widened(term.units, term.scale) * times;
  } else {
    terms.units = units;
  }
  terms.count += times;
  if (terms.count != 0) return;
  wide_->decimals += Wide::Widened(terms.units, term.scale);
  wide_->decimal_terms.erase(term.scale);
}

std::optional<Value> ExactSum::Total() const {
  std::optional<Value> total = WideTotal();
  const bool has_decimals = wide_ != nullptr && !wide_->decimal_terms.empty();
  if (total && total->type() == Type::kDecimal && !has_decimals) return std::nullopt;
  return total;
}

std::optional<Value> ExactSum::WideTotal() const {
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
  if (!units) return std::nullopt;
  if (*units == static_cast<int64_t>(*units)) return Value::Int(static_cast<int64_t>(*units));
  const std::optional<Decimal> total = Decimal::Make(*units, 0);
  return total ? std::optional(Value::Of(*total)) : std::nullopt;
}

double ExactSum::Mean(int64_t count) const {
  constexpr Int128 kExact = Int128{1} << std::numeric_limits<double>::digits;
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
