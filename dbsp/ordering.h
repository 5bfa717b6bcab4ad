// An order of rows, by a list of sort keys that each have a direction.
#pragma once

#include <span>
#include <vector>

#include "dbsp/value/compare.h"

namespace freshet::dbsp {

struct Direction {
  bool descending = false;
  bool nulls_first = false;

  bool operator==(const Direction&) const = default;
};
using Ordering = std::vector<Direction>;

// Of two lists that start with the sort keys. Rows for which it is zero are peers.
inline int CompareKeys(const Ordering& ordering, const Value& a, const Value& b) {
  for (size_t i = 0; i < ordering.size(); ++i) {
    if (a[i].is_null() != b[i].is_null()) return a[i].is_null() == ordering[i].nulls_first ? -1 : 1;
    if (const int order = Compare(a[i], b[i]); order != 0)
      return ordering[i].descending ? -order : order;
  }
  return 0;
}

// How rows are numbered, from 1.
enum class Numbering : uint8_t {
  kRowNumber,  // One by one; peers in the order of their documents.
  kRank,       // Peers share the number of the first of them.
  kDenseRank,  // The same, with no gaps.
};

}  // namespace freshet::dbsp
