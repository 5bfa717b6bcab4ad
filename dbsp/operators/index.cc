#include "dbsp/operators/index.h"

namespace freshet::dbsp {

void AddRows(const KeyedRows& changes, RowsByKey& content) {
  const auto add = [&](size_t i) {
    const KeyedRow& change = changes[i];
    RowsOfKey& entry = content.FindOrAdd(change.key, change.hash);
    entry.rows.Add(change.doc, change.weight);
    if (entry.rows.empty()) content.Erase(entry, change.hash);
  };
  std::array<uint64_t, RowsByKey::kBlock> hashes;
  std::array<const Row*, RowsByKey::kBlock> likely;
  content.ForEachPrefetched(
      changes.size(), [&](size_t i) { return changes[i].hash; }, add,
      [&](const RowsOfKey& entry, size_t i) {
        entry.rows.PrefetchTable();
        hashes[i % hashes.size()] = Hash(changes[i].doc);
      },
      [&](const RowsOfKey& entry, size_t i) {
        entry.rows.PrefetchBucket(hashes[i % hashes.size()]);
      },
      [&](const RowsOfKey& entry, size_t i) {
        const Row* row = likely[i % likely.size()] = entry.rows.Guess(hashes[i % hashes.size()]);
        if (row == nullptr) return;
        PrefetchLine(row);
        PrefetchLine(&row->weight);
      },
      [&](const RowsOfKey& /*entry*/, size_t i) {
        if (const Row* row = likely[i % likely.size()]) row->doc.Prefetch();
      });
}

void Index::Settle(size_t shard) {
  AddRows(output(shard), content_[shard]);
  KeyBy::Settle(shard);
}

Footprint Index::footprint() const {
  Footprint total;
  for (const RowsByKey& shard : content_) {
    total.bytes += shard.bytes();
    for (const RowsOfKey& entry : shard.entries()) {
      total.entries += entry.rows.rows().size();
      total.bytes += entry.rows.bytes();
    }
  }
  return total;
}

}  // namespace freshet::dbsp
