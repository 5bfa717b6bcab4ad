#include "dbsp/zset.h"

#include <algorithm>
#include <stdexcept>

namespace freshet::dbsp {

void ThrowWeightOverflow() { throw std::overflow_error("a document has more than 2^63 copies"); }

void Consolidate(ZSet& rows) {
  std::ranges::sort(rows, SpelledLess(), &Row::doc);
  size_t kept = 0;
  for (Row& row : rows) {
    if (kept > 0 && Identical(rows[kept - 1].doc, row.doc)) {
      AddWeight(rows[kept - 1].weight, row.weight);
    } else {
      rows[kept++] = std::move(row);
    }
    if (rows[kept - 1].weight == 0) --kept;
  }
  rows.resize(kept);
}

void Bag::AddAny(const Value& doc, Weight weight) {
  if (many_ == nullptr) {
    if (one_.weight == 0) one_.doc = doc;
    if (Identical(one_.doc, doc)) {
      if (AddWeight(one_.weight, weight) == 0) one_ = {};
      return;
    }
    many_ = std::make_unique<Table>();
    many_->Reserve(6);
    many_->FindOrAdd(one_.doc, Hash(one_.doc)).weight = one_.weight;
    one_ = {};
  }
  const uint64_t hash = Hash(doc);
  Row& row = many_->FindOrAdd(doc, hash);
  if (AddWeight(row.weight, weight) != 0) return;
  many_->Erase(row, hash);
  if (many_->size() == 1) {
    one_ = std::move(many_->entries()[0]);
    many_.reset();
  }
}

const Value& Spellings::Least() const {
  return std::ranges::min_element(bag_.rows(), SpelledLess(), &Row::doc)->doc;
}

}  // namespace freshet::dbsp
