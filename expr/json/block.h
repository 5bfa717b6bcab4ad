// Sixteen bytes of text, tested all at once.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace freshet {

// A comparison gives a block in which the bytes that pass are marked. Bytes beyond ASCII are
// negative.
using Block = int8_t __attribute__((vector_size(16)));

inline Block LoadBlock(const char* bytes) {
  Block block;
  std::memcpy(&block, bytes, sizeof(block));
  return block;
}

// One bit for each byte, the lowest for the first.
inline uint32_t MarkedBits(Block marks) {
#ifdef __SSE2__
  using Chars = char __attribute__((vector_size(16)));
  return __builtin_ia32_pmovmskb128(std::bit_cast<Chars>(marks));
#else
  const auto [low, high] = std::bit_cast<std::array<uint64_t, 2> >(marks);
  const auto gather = [](uint64_t bytes) {
    return (bytes & 0x8080808080808080) * 0x0002040810204081 >> 56;
  };
  return gather(low) | gather(high) << 8;
#endif
}

// The position of the first marked byte, or the block's size.
inline size_t FirstMarked(Block marks) {
  return std::countr_zero(MarkedBits(marks) | 1U << sizeof(Block));
}

// The bytes that JSON does not allow in a string as they are.
inline Block MarkSpecial(Block bytes) {
  return (bytes == '"') | (bytes == '\\') | ((bytes & -' ') == 0);
}

}  // namespace freshet
