// An order of rows, by a list of sort keys that each have a direction; and what can be asked of
// a row's place in it.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "dbsp/fold.h"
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

// Rows by their distance from the current one; unbounded where there is no number.
struct Frame {
  std::optional<int32_t> from;
  std::optional<int32_t> to;  // At least `from`.
  bool with_peers = false;    // Only for the frame from the start to the current row.
};

// The argument of a frame's first or last row; null if it is empty.
enum class Pick : uint8_t { kFirst, kLast };

struct WindowFunction {
  std::variant<Numbering, Pick, Fold> kind;  // A fold skips nulls.
  Frame frame;
};

}  // namespace freshet::dbsp
