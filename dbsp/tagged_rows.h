// Rows in one block of memory, after a byte of each one's hash. A search reads the bytes, which
// mostly lie in one cache line, and then only the rows that they point to.
#pragma once

#include <cstring>
#include <span>

#include "dbsp/value/compare.h"
#include "dbsp/zset.h"

namespace freshet::dbsp {

class TaggedRows {
 public:
  TaggedRows() = default;
  TaggedRows(TaggedRows&& other) noexcept { *this = std::move(other); }
  TaggedRows& operator=(TaggedRows&& other) noexcept {
    std::swap(tags_, other.tags_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~TaggedRows();

  std::span<Row> rows() const {
    return {reinterpret_cast<Row*>(tags_ + TagBytes(capacity_)), size_};
  }
  size_t bytes() const { return Bytes(capacity_); }

  // The first row from this position on that may have the hash.
  Row* Guess(uint64_t hash, size_t from = 0) const {
    const void* tag = std::memchr(tags_ + from, TagOf(hash), size_ - from);
    return tag == nullptr ? nullptr : &rows()[static_cast<const uint8_t*>(tag) - tags_];
  }
  Row* Find(const Value& doc, uint64_t hash) const {
    Row* row = Guess(hash);
    while (row != nullptr && !Identical(row->doc, doc)) row = Guess(hash, row + 1 - rows().data());
    return row;
  }

  void Append(Row&& row, uint64_t hash) {
    if (size_ == capacity_) Reserve(size_ < 8 ? std::max(2U, 2 * size_) : size_ + size_ / 2);
    std::construct_at(rows().data() + size_, std::move(row));
    tags_[size_++] = TagOf(hash);
  }
  // The last row takes its place.
  void Erase(Row& row);

  void Prefetch() const {
    PrefetchLine(tags_);
    PrefetchLine(rows().data() + size_);
  }

 private:
  static uint8_t TagOf(uint64_t hash) { return static_cast<uint8_t>(hash); }
  static size_t TagBytes(size_t capacity) { return (capacity + 7) & ~size_t{7}; }
  static size_t Bytes(size_t capacity) { return TagBytes(capacity) + capacity * sizeof(Row); }

  void Reserve(uint32_t capacity);

  uint8_t* tags_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace freshet::dbsp
