#include "dbsp/operators/index.h"

namespace freshet::dbsp {

void AddRows(const KeyedRows& changes, RowsByKey& content) {
  // An addition follows four pointers. Each is prefetched a few changes after the one before it.
  const auto bag_ahead = [&](size_t i) -> const Bag* {
    const RowsOfKey* entry = i < changes.size() ? content.Guess(changes[i].hash) : nullptr;
    return entry == nullptr ? nullptr : &entry->rows;
  };
  content.ForEachPrefetched(
      changes.size(), [&](size_t i) { return changes[i].hash; },
      [&](size_t i) {
        if (const Bag* bag = bag_ahead(i + 5)) bag->PrefetchTable();
        if (const Bag* bag = bag_ahead(i + 2)) bag->PrefetchPlace(changes[i + 2].doc);
        const KeyedRow& change = changes[i];
        RowsOfKey& entry = content.FindOrAdd(change.key, change.hash);
        entry.rows.Add(change.doc, change.weight);
        if (entry.rows.empty()) content.Erase(entry, change.hash);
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
