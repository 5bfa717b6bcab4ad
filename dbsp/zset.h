// Z-sets: documents with integer weights. An insertion is +1, a deletion is -1, and an update is
// one of each. Two documents are the same element only if they are identical in spelling.
//
// ZSet is a change on its way through the circuit; a Bag holds a sum of changes.
#pragma once

#include <vector>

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
// The sum of two that are consolidated, which is so too.
ZSet MergeConsolidated(ZSet a, ZSet b);

struct KeyedRow {
  Value key;
  uint64_t hash = 0;  // Of the key.
  Value doc;
  Weight weight = 0;
};
using KeyedRows = std::vector<KeyedRow>;

}  // namespace freshet::dbsp
