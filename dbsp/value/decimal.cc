#include "dbsp/value/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <compare>
#include <cstdint>
#include <utility>

namespace freshet {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<Int128, Decimal::kMaxDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

bool TakeMinus(std::string_view& text) {
  const bool minus = text.starts_with('-');
  if (minus || text.starts_with('+')) text.remove_prefix(1);
  return minus;
}

bool AllDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::optional<int> ParseExponent(std::string_view text) {
  const bool minus = TakeMinus(text);
  int16_t exponent = 0;
  if (!AllDigits(text) || std::from_chars(text.begin(), text.end(), exponent).ec != std::errc()) {
    return std::nullopt;
  }
  return minus ? -exponent : exponent;
}

}  // namespace

Int128 PowerOfTen(int exponent) { return kPowersOfTen[exponent]; }

std::optional<Decimal> Decimal::Make(Int128 units, int scale) {
  const Int128 bound = kPowersOfTen.back();
  if (units >= bound || units <= -bound || scale < 0 || scale > kMaxDigits) return std::nullopt;
  return Decimal{units, scale};
}

std::optional<Decimal> Decimal::Parse(std::string_view text, std::optional<int> scale) {
  const bool minus = TakeMinus(text);
  const size_t e = text.find_first_of("eE");
  const std::optional<int> exponent = e == text.npos ? 0 : ParseExponent(text.substr(e + 1));
  std::string digits(text.substr(0, e));
  const auto point = static_cast<int64_t>(std::min(digits.find('.'), digits.size()));
  digits.erase(point, 1);
  if (!exponent || !AllDigits(digits)) return std::nullopt;

  const int64_t whole_digits = point + *exponent;
  const int64_t places = scale.value_or(std::max<int64_t>(std::ssize(digits) - whole_digits, 0));
  if (places > kMaxDigits) return std::nullopt;
  const auto digit = [&](int64_t i) {
    return i >= 0 && i < std::ssize(digits) ? digits[i] - '0' : 0;
  };
  Int128 units = 0;
  for (int64_t i = 0; i < whole_digits + places; ++i) {
    if (units >= kPowersOfTen[kMaxDigits - 1]) return std::nullopt;
    units = units * 10 + digit(i);
  }
  if (digit(whole_digits + places) >= 5) ++units;
  return Make(minus ? -units : units, static_cast<int>(places));
}

std::optional<Decimal> Decimal::FromDouble(double number, std::optional<int> scale) {
  std::array<char, 320> text{};
  char* end = number == std::trunc(number)
                  ? std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed, 0).ptr
                  : std::to_chars(text.begin(), text.end(), number).ptr;
  return Parse({text.data(), end}, scale);
}

std::optional<Decimal> Decimal::Times(const Decimal& other) const {
  Int128 product = 0;
  if (__builtin_mul_overflow(units, other.units, &product)) return std::nullopt;
  return Make(product, scale + other.scale);
}

std::optional<Int128> Decimal::AsWhole() const {
  if (units % PowerOfTen(scale) != 0) return std::nullopt;
  return units / PowerOfTen(scale);
}

double Decimal::ToDouble() const {
  // Where both are exact doubles, one division rounds correctly.
  constexpr Int128 kExactUnits = Int128{1} << 53;
  constexpr int kExactScale = 22;
  if (units < kExactUnits && units > -kExactUnits && scale <= kExactScale) {
    return static_cast<double>(units) / static_cast<double>(PowerOfTen(scale));
  }
  const std::string text = ToString();
  double nearest = 0;
  std::from_chars(text.data(), text.data() + text.size(), nearest);
  return nearest;
}

std::string Decimal::ToString() const {
  std::array<char, kMaxDigits + 4> text{};
  auto* start = text.end();
  const auto write = [&](auto rest) {
    for (int place = 0; rest != 0 || place <= scale; ++place, rest /= 10) {
      if (place == scale && place > 0) *--start = '.';
      *--start = static_cast<char>('0' + rest % 10);
    }
  };
  const Int128 size = units < 0 ? -units : units;
  size <= UINT64_MAX ? write(static_cast<uint64_t>(size)) : write(size);  // Far quicker to divide.
  if (units < 0) *--start = '-';
  return {start, text.end()};
}

int Compare(const Decimal& a, const Decimal& b) {
  // Whole part, then fraction: scaling all the digits could overflow.
  const auto parts = [](const Decimal& d) {
    const Int128 one = PowerOfTen(d.scale);
    return std::pair(d.units / one, d.units % one * PowerOfTen(Decimal::kMaxDigits - d.scale));
  };
  const auto order = a.scale == b.scale ? a.units <=> b.units : parts(a) <=> parts(b);
  return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
}

}  // namespace freshet
