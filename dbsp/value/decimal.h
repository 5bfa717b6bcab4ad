// Exact decimal numbers of up to 38 digits.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace freshet {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

// The number units / 10^scale, with |units| < 10^38 and 0 <= scale <= 38.
// Whatever would break these bounds gives nullopt.
struct Decimal {
  static constexpr int kMaxDigits = 38;

  Int128 units = 0;
  int scale = 0;

  static std::optional<Decimal> Make(Int128 units, int scale);
  // Digits with an optional sign, point and exponent. Keeps the scale that was written, or
  // rounds to `scale`, halves away from zero.
  static std::optional<Decimal> Parse(std::string_view text, std::optional<int> scale = {});
  // A whole double exactly, any other by its shortest round-trip digits.
  static std::optional<Decimal> FromDouble(double number, std::optional<int> scale = {});

  Decimal WithoutTrailingZeros() const {
    Decimal rest = *this;
    while (rest.scale > 0 && rest.units % 10 == 0) rest = {rest.units / 10, rest.scale - 1};
    return rest;
  }
  std::optional<Decimal> Times(const Decimal& other) const;
  std::optional<Int128> AsWhole() const;
  double ToDouble() const;  // The nearest one.
  std::string ToString() const;
};

Int128 PowerOfTen(int exponent);  // 0 to 38.
int Compare(const Decimal& a, const Decimal& b);

}  // namespace freshet
