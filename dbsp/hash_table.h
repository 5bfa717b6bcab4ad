// The hash table behind all keyed state.
//
// Entries lie densely in a vector; a separate array of 8-byte buckets, probed linearly, holds
// their hashes and positions. So an insertion writes to one cold cache line, growth never reads a
// key, and a caller that has a batch of hashes can prefetch in stages.
//
// Inserting or erasing invalidates pointers. Positions last until an entry is erased.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "dbsp/page_allocator.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/hash.h"

namespace freshet::dbsp {

// `hash` is always Hash(key).
template <class Entry, class Same = IsEqual, Value Entry::*kKey = &Entry::key>
class HashTable {
 public:
  static constexpr size_t kBlock = 64;  // See ForEachPrefetched().

  bool empty() const { return entries_.empty(); }
  size_t size() const { return entries_.size(); }
  size_t bytes() const { return size() * sizeof(Entry) + buckets_.size() * sizeof(Bucket); }
  std::span<Entry> entries() { return entries_; }
  std::span<const Entry> entries() const { return entries_; }
  size_t PositionOf(const Entry& entry) const { return &entry - entries_.data(); }

  const Entry* Find(const Value& key, uint64_t hash) const {
    if (empty()) return nullptr;
    const Bucket& bucket = buckets_[Locate(key, hash)];
    return bucket.used() ? &entries_[bucket.position] : nullptr;
  }
  Entry* Find(const Value& key, uint64_t hash) {
    return const_cast<Entry*>(std::as_const(*this).Find(key, hash));
  }

  void Reserve(size_t count) { entries_.reserve(count); }

  // A new entry has its key, and defaults otherwise.
  Entry& FindOrAdd(const Value& key, uint64_t hash) {
    if (size() * 4 >= buckets_.size() * 3) Resize(buckets_.size() * 2);
    Bucket& bucket = buckets_[Locate(key, hash)];
    if (!bucket.used()) {
      bucket = {static_cast<uint32_t>(hash), static_cast<uint32_t>(size())};
      PrepareToAppend(entries_);
      entries_.emplace_back().*kKey = key;
    }
    return entries_[bucket.position];
  }

  // The last entry takes the erased one's position.
  void Erase(Entry& entry, uint64_t hash) {
    const size_t position = PositionOf(entry);
    Vacate(BucketOf(position, hash));
    if (const size_t last = size() - 1; position != last) {
      buckets_[BucketOf(last, Hash(entries_[last].*kKey))].position =
          static_cast<uint32_t>(position);
      entry = std::move(entries_[last]);
    }
    entries_.pop_back();
    if (buckets_.size() > kLeastBuckets && size() * 8 < buckets_.size()) {
      Resize(buckets_.size() / 2);
      entries_.shrink_to_fit();
    }
  }

  void PrefetchBucket(uint64_t hash) const {
    if (!empty()) PrefetchLine(&buckets_[hash & mask()]);
  }
  // The entry that a search will most likely find, without reading it: for prefetching.
  const Entry* Guess(uint64_t hash) const {
    if (empty()) return nullptr;
    const Bucket& bucket = buckets_[Probe(hash, [](uint32_t) { return true; })];
    return bucket.used() ? &entries_[bucket.position] : nullptr;
  }

  // Calls visit(i) for each i below `count`, a block at a time, so that the block's cache misses
  // overlap. First the buckets for hash_at(i) are fetched, then the entries; then each of `deeper`
  // in turn is called as (entry, i), to prefetch one pointer further from the likely entry.
  void ForEachPrefetched(size_t count, auto hash_at, auto visit, auto... deeper) const {
    if (size() <= kCachedEntries) {
      for (size_t i = 0; i < count; ++i) visit(i);
      return;
    }
    for (size_t i = 0; i < std::min(count, kBlock); ++i) PrefetchBucket(hash_at(i));
    for (size_t start = 0; start < count; start += kBlock) {
      const size_t end = std::min(count, start + kBlock);
      std::array<const Entry*, kBlock> likely;
      std::array<size_t, kBlock> likely_for;
      size_t hits = 0;
      for (size_t i = start; i < end; ++i) {
        if (const Entry* entry = Guess(hash_at(i))) {
          PrefetchLine(entry);
          PrefetchLine(reinterpret_cast<const char*>(entry + 1) - 1);
          likely[hits] = entry;
          likely_for[hits++] = i;
        }
      }
      [[maybe_unused]] const auto follow = [&](auto& stage) {
        for (size_t hit = 0; hit < hits; ++hit) stage(*likely[hit], likely_for[hit]);
      };
      (follow(deeper), ...);
      for (size_t i = start; i < end; ++i) {
        if (i + kBlock < count) PrefetchBucket(hash_at(i + kBlock));
        visit(i);
      }
    }
  }

 private:
  static constexpr uint32_t kUnused = UINT32_MAX;
  static constexpr size_t kLeastBuckets = 8;
  static constexpr size_t kCachedEntries = 256;  // So few need no prefetching.

  struct Bucket {
    uint32_t hash = 0;
    uint32_t position = kUnused;
    bool used() const { return position != kUnused; }
  };

  // The smallest array lies within the table, which saves a small table a cache miss.
  class BucketArray {
   public:
    explicit BucketArray(size_t size = kLeastBuckets) : far_(size > kLeastBuckets ? size : 0) {}
    size_t size() const { return far_.empty() ? kLeastBuckets : far_.size(); }
    const Bucket* data() const { return far_.empty() ? near_.data() : far_.data(); }
    const Bucket& operator[](size_t at) const { return data()[at]; }
    Bucket& operator[](size_t at) { return const_cast<Bucket&>(data()[at]); }

   private:
    std::vector<Bucket, PageAllocator<Bucket, Filling::kAtOnce>> far_;
    std::array<Bucket, kLeastBuckets> near_;
  };

  size_t mask() const { return buckets_.size() - 1; }

  // The first bucket that is unused, or has this hash and a position that `accept` takes.
  size_t Probe(uint64_t hash, auto accept) const {
    for (size_t at = hash & mask();; at = (at + 1) & mask()) {
      const Bucket& bucket = buckets_[at];
      if (!bucket.used() ||
          (bucket.hash == static_cast<uint32_t>(hash) && accept(bucket.position))) {
        return at;
      }
    }
  }
  size_t Locate(const Value& key, uint64_t hash) const {
    return Probe(hash, [&](uint32_t position) { return Same()(entries_[position].*kKey, key); });
  }
  size_t BucketOf(size_t wanted, uint64_t hash) const {
    return Probe(hash, [&](uint32_t position) { return position == wanted; });
  }

  // Shifts later buckets back into the hole, so that no tombstone is left.
  void Vacate(size_t hole) {
    for (size_t at = (hole + 1) & mask(); buckets_[at].used(); at = (at + 1) & mask()) {
      if (((at - buckets_[at].hash) & mask()) >= ((at - hole) & mask())) {
        buckets_[std::exchange(hole, at)] = buckets_[at];
      }
    }
    buckets_[hole] = {};
  }

  void Resize(size_t count) {
    const BucketArray old = std::exchange(buckets_, BucketArray(count));
    for (const Bucket& bucket : std::span(old.data(), old.size())) {
      if (bucket.used()) buckets_[Probe(bucket.hash, [](uint32_t) { return false; })] = bucket;
    }
  }

  std::vector<Entry, PageAllocator<Entry, Filling::kGradual>> entries_;
  BucketArray buckets_;  // A power of two of them, at most three quarters used.
};

}  // namespace freshet::dbsp
