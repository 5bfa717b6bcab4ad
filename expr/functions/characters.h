// UTF-8 text as code points, and its digest.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "dbsp/value/value.h"

namespace freshet::expr {

using Characters = std::vector<int32_t>;

Characters Decode(std::string_view text);
Value Encode(std::span<const int32_t> characters);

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

std::array<uint8_t, 16> Md5(std::string_view text);

}  // namespace freshet::expr
