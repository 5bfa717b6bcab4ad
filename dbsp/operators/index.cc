#include "dbsp/operators/index.h"

namespace freshet::dbsp {

void MoveRows(KeyedRows& changes, RowsByKey& content) {
  const auto add = [&](size_t i) {
    KeyedRow& change = changes[i];
    RowsOfKey& entry = content.FindOrAdd(change.key, change.hash);
    entry.rows.Add({std::move(change.doc), change.weight});
    if (entry.rows.empty()) content.Erase(entry, change.hash);
  };
  std::array<const Row*, RowsByKey::kBlock> likely;
  content.ForEachPrefetched(
      changes.size(), [&](size_t i) { return changes[i].hash; }, add,
      [](const RowsOfKey& entry, size_t /*i*/) { entry.rows.PrefetchStart(); },
      [&](const RowsOfKey& entry, size_t i) { entry.rows.PrefetchBucket(changes[i].doc); },
      [&](const RowsOfKey& entry, size_t i) {
        PrefetchLine(likely[i % likely.size()] = entry.rows.Guess(changes[i].doc));
      },
      [&](const RowsOfKey& /*entry*/, size_t i) {
        if (const Row* row = likely[i % likely.size()]) row->doc.Prefetch();
      });
}

void Index::Settle(size_t shard) {
  MoveRows(Output(shard), content_[shard]);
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
