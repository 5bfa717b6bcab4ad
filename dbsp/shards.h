// Keyed state is split into shards by the key's hash. One thread at a time works on a shard.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace freshet::dbsp {

inline constexpr size_t kMostShards = 64;

// By the hash's high bits: hash tables use the low ones.
inline size_t ShardOf(uint64_t hash, size_t shards) { return (hash >> 32) * shards >> 32; }

// No two of them share a cache line, or the pair of lines that is fetched together.
template <class State>
struct alignas(128) Apart : State {};

template <class State>
using PerShard = std::vector<Apart<State>>;

class ShardSet {
 public:
  bool empty() const { return bits_ == 0; }
  size_t size() const { return std::popcount(bits_); }

  void insert(size_t shard) { bits_ |= uint64_t{1} << shard; }

  void ForEach(auto visit) const {
    for (uint64_t rest = bits_; rest != 0; rest &= rest - 1)
      visit(static_cast<size_t>(std::countr_zero(rest)));
  }

 private:
  uint64_t bits_ = 0;
};

}  // namespace freshet::dbsp
