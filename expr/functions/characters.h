// What the functions of text share between the two languages. Text is UTF-8.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "dbsp/value/value.h"
#include "expr/functions/function.h"

namespace freshet::expr {

using Characters = std::vector<int32_t>;

Characters Decode(std::string_view text);
Value Encode(std::span<const int32_t> characters);
Value MapCharacters(std::string_view text, int32_t (*change)(int32_t));

inline bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }
inline int64_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, StartsCharacter);
}
// The offset of the character after the one at `offset`.
inline size_t NextCharacter(std::string_view text, size_t offset) {
  ++offset;
  while (offset < text.size() && !StartsCharacter(text[offset])) ++offset;
  return offset;
}
// The characters at positions `from` to before `to`, counted from 1, as far as there are any.
std::string_view TextBetween(std::string_view text, Int128 from, Int128 to = INT64_MAX);

// For a text that is put together from others. Both fail where that would grow too long.
absl::Status CheckTextSize(size_t bytes);
absl::Status Extend(std::string& text, std::string_view more);

// An empty separator is found nowhere.
std::vector<std::string_view> PartsBetween(std::string_view text, std::string_view separator);
// What the text grows by counts as an expansion.
Result Replaced(std::string_view text, std::string_view old, std::string_view replacement,
                Evaluation& evaluation);

std::array<uint8_t, 16> Md5(std::string_view text);

}  // namespace freshet::expr
