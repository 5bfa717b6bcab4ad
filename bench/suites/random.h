// SplitMix64. The standard distributions are not used, since each library has its own.
//
// C++ leaves the order of a call's arguments open, so draw at most once among them. Within braces
// the order is fixed.
#pragma once

#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <string_view>

namespace freshet::suites {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Bits() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  int64_t Below(uint64_t bound) { return static_cast<int64_t>(Bits() % bound); }
  int64_t Between(int64_t least, int64_t most) { return least + Below(most - least + 1); }
  double Fraction() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }
  bool Chance(double probability) { return Fraction() < probability; }

  template <class Items>
  auto& Pick(Items& items) {
    return items[Below(std::size(items))];
  }

  std::string Text(int64_t length, std::string_view alphabet = "abcdefghijklmnopqrstuvwxyz") {
    std::string text(length, ' ');
    for (char& letter : text) letter = Pick(alphabet);
    return text;
  }

  // The pattern, with a digit for each #.
  std::string Digits(std::string pattern) {
    for (char& letter : pattern) {
      if (letter == '#') letter = static_cast<char>('0' + Below(10));
    }
    return pattern;
  }

  std::string Words(std::span<const char* const> words, int64_t least, int64_t most) {
    std::string text = Pick(words);
    for (int64_t left = Between(least, most); left > 1; --left)
      text.append(" ").append(Pick(words));
    return text;
  }

 private:
  uint64_t state_;
};

}  // namespace freshet::suites
