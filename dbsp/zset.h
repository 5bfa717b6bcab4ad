// Z-sets: documents with integer weights. An insertion is +1, a deletion is -1, and an update is
// one of each. Two documents are the same element only if they are identical in spelling.
//
// ZSet is a change on its way through the circuit; Bag and Spellings hold sums of changes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "dbsp/hash_table.h"
#include "dbsp/value/value.h"

namespace freshet::dbsp {

using Weight = int64_t;

// Joins multiply weights, so a few large bags can overflow one. No row is to blame, so this is the
// one failure that ends a step: std::overflow_error.
[[noreturn]] void ThrowWeightOverflow();

inline Weight& AddWeight(Weight& total, Weight more) {
  if (__builtin_add_overflow(total, more, &total)) ThrowWeightOverflow();
  return total;
}
inline Weight MultiplyWeights(Weight a, Weight b) {
  Weight product = 0;
  if (__builtin_mul_overflow(a, b, &product)) ThrowWeightOverflow();
  return product;
}

struct Row {
  Value doc;
  Weight weight = 0;
};

// The sum of its rows. They come in any order, and a document may stand in several: operators
// are linear in them, so few need to pay for consolidation.
using ZSet = std::vector<Row>;

// Leaves one row for each document, none of weight zero, sorted by document.
void Consolidate(ZSet& rows);

struct KeyedRow {
  Value key;
  uint64_t hash = 0;  // Of the key.
  Value doc;
  Weight weight = 0;
};
using KeyedRows = std::vector<KeyedRow>;

// A consolidated Z-set with O(1) updates. One document costs no allocation.
class Bag {
 public:
  void Add(const Value& doc, Weight weight) {
    if (one_.weight > 0 && weight > 0 && one_.doc.SameBits(doc))
      return void(AddWeight(one_.weight, weight));
    AddAny(doc, weight);
  }
  bool empty() const { return rows().empty(); }
  std::span<const Row> rows() const {
    if (many_ != nullptr) return std::as_const(*many_).entries();
    return {&one_, one_.weight == 0 ? 0U : 1U};
  }
  size_t bytes() const { return many_ == nullptr ? 0 : sizeof(Table) + many_->bytes(); }

  // The stages of prefetching for an Add(), in order. The last two matter if the document is there.
  void PrefetchTable() const {
    if (many_ != nullptr) {
      const char* table = reinterpret_cast<const char*>(many_.get());
      for (const size_t offset : {size_t{0}, sizeof(Table) / 2, sizeof(Table) - 1})
        PrefetchLine(table + offset);
    }
  }
  void PrefetchBucket(uint64_t hash) const {
    if (many_ == nullptr) return;
    many_->PrefetchBucket(hash);
    PrefetchLine(rows().data() + rows().size());
    PrefetchLine(rows().data() + rows().size() + 1);
  }
  const Row* Guess(uint64_t hash) const { return many_ == nullptr ? &one_ : many_->Guess(hash); }

 private:
  using Table = HashTable<Row, IsIdentical, &Row::doc>;

  void AddAny(const Value& doc, Weight weight);

  Row one_;  // Unused while there are many.
  std::unique_ptr<Table> many_;
};

// The ways in which the copies of one value are spelled. There is nearly always just one.
class Spellings {
 public:
  void Add(const Value& spelling, Weight weight) {
    AddWeight(copies_, weight);
    bag_.Add(spelling, weight);
  }
  Weight copies() const { return copies_; }
  bool empty() const { return bag_.empty(); }
  const Value& Least() const;  // There must be one.

 private:
  Bag bag_;
  Weight copies_ = 0;
};

}  // namespace freshet::dbsp
