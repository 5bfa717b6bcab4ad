// A stream's rows by key, for any number of joins to probe.
//
// During a pass, content() is the sum of all earlier changes and output() is this pass's; the two
// are added once the joins have run.
//
// State: one entry for each key and row; none has weight zero.
// Cost:  expected O(1) a change, however many rows share its key.
#pragma once

#include "dbsp/operators/key_by.h"

namespace freshet::dbsp {

struct RowsOfKey {
  Value key;
  Bag rows;
};
using RowsByKey = HashTable<RowsOfKey>;

// Adds the changes, and takes their documents.
void MoveRows(KeyedRows& changes, RowsByKey& content);

class Index final : public KeyBy {
 public:
  Index(size_t shards, const StreamPtr& input, Keying keying)
      : KeyBy(shards, input, std::move(keying)), content_(shards) {}

  const RowsByKey& content(size_t shard) const { return content_[shard]; }
  Footprint footprint() const override;

 private:
  void Settle(size_t shard) override;

  PerShard<RowsByKey> content_;
};

using IndexPtr = std::shared_ptr<Index>;

}  // namespace freshet::dbsp
