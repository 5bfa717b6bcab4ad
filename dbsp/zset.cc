#include "dbsp/zset.h"

#include <algorithm>
#include <stdexcept>

#include "dbsp/value/compare.h"
#include "dbsp/value/sort.h"

namespace freshet::dbsp {
namespace {

// For rows that come in order.
void AppendOrSum(ZSet& rows, Row&& row) {
  if (!rows.empty() && Identical(rows.back().doc, row.doc)) {
    AddWeight(rows.back().weight, row.weight);
  } else {
    rows.push_back(std::move(row));
  }
  if (rows.back().weight == 0) rows.pop_back();
}

}  // namespace

void ThrowWeightOverflow() { throw std::overflow_error("a document has more than 2^63 copies"); }

void Consolidate(ZSet& rows) {
  if (rows.empty()) return;
  ZSet sums;
  sums.reserve(rows.size());
  for (const SortEntry& entry : Sorted(rows, &Row::doc))
    AppendOrSum(sums, std::move(rows[entry.position]));
  rows = std::move(sums);
}

ZSet MergeConsolidated(ZSet a, ZSet b) {
  if (a.empty()) return b;
  ZSet sums;
  sums.reserve(a.size() + b.size());
  auto next = b.begin();
  for (Row& row : a) {
    for (; next != b.end() && CompareSpelled(next->doc, row.doc) < 0; ++next)
      AppendOrSum(sums, std::move(*next));
    AppendOrSum(sums, std::move(row));
  }
  for (; next != b.end(); ++next) AppendOrSum(sums, std::move(*next));
  return sums;
}

}  // namespace freshet::dbsp
