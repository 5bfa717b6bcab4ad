// The rows that have no match, as a left join pads them, or else those that have one:
//
//   out = { row in Rows : Matches holds no copy of that row }
//
// Both inputs are keyed by their whole row.
//
// State: two counts for each row.
// Cost:  expected O(1) a change.
#pragma once

#include "dbsp/operators/key_by.h"

namespace freshet::dbsp {

class Unmatched final : public Stream {
 public:
  Unmatched(size_t shards, const KeyByPtr& rows, const KeyByPtr& matches, bool inverted)
      : Stream(shards, {rows, matches}),
        rows_(*rows),
        matches_(*matches),
        inverted_(inverted),
        counts_(shards) {}

  Footprint footprint() const override { return FootprintOf(counts_); }

 private:
  struct Counts {
    Value key;
    Weight copies = 0;
    Weight matches = 0;
  };

  Weight Shown(const Counts& counts) const {
    return (counts.matches == 0) != inverted_ ? counts.copies : 0;
  }

  void Step(size_t shard, Context& /*context*/) override {
    Count(matches_, &Counts::matches, shard);
    Count(rows_, &Counts::copies, shard);
  }

  void Count(const KeyBy& input, Weight Counts::*count, size_t shard) {
    for (const KeyedRow& change : input.output(shard)) {
      Counts& counts = counts_[shard].FindOrAdd(change.doc, change.hash);
      const Weight before = Shown(counts);
      AddWeight(counts.*count, change.weight);
      if (Shown(counts) != before) Output(shard).push_back({change.doc, Shown(counts) - before});
      if (counts.copies == 0 && counts.matches == 0) counts_[shard].Erase(counts, change.hash);
    }
  }

  const KeyBy& rows_;
  const KeyBy& matches_;
  const bool inverted_;
  PerShard<HashTable<Counts, IsIdentical>> counts_;
};

}  // namespace freshet::dbsp
