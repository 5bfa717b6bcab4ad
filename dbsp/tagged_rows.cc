#include "dbsp/tagged_rows.h"

#include <algorithm>
#include <memory>

namespace freshet::dbsp {

TaggedRows::~TaggedRows() {
  std::ranges::destroy(rows());
  ::operator delete(tags_);
}

void TaggedRows::Reserve(uint32_t capacity) {
  TaggedRows moved;
  moved.tags_ = static_cast<uint8_t*>(::operator new(Bytes(capacity)));
  moved.capacity_ = capacity;
  moved.size_ = size_;
  std::copy_n(tags_, size_, moved.tags_);
  std::uninitialized_move_n(rows().data(), size_, moved.rows().data());
  *this = std::move(moved);
}

void TaggedRows::Erase(Row& row) {
  tags_[&row - rows().data()] = tags_[size_ - 1];
  row = std::move(rows().back());
  std::destroy_at(&rows().back());
  if (--size_ * 4 < capacity_) Reserve(capacity_ / 2);
}

}  // namespace freshet::dbsp
