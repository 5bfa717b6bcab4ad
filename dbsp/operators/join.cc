#include "dbsp/operators/join.h"

namespace freshet::dbsp {
namespace {

// Calls meet(change, partner, weight) for each pair that shares a key.
void ProbeIndex(const KeyedRows& changes, const RowsByKey& partners, auto meet) {
  if (partners.empty()) return;
  partners.ForEachPrefetched(
      changes.size(), [&](size_t i) { return changes[i].hash; },
      [&](size_t i) {
        if (i + 4 < changes.size()) {
          if (const RowsOfKey* next = partners.Guess(changes[i + 4].hash)) {
            next->rows.rows()[0].doc.Prefetch();
          }
        }
        const KeyedRow& change = changes[i];
        const RowsOfKey* found = partners.Find(change.key, change.hash);
        if (found == nullptr) return;
        for (const Row& partner : found->rows.rows()) {
          meet(change.doc, partner.doc, MultiplyWeights(change.weight, partner.weight));
        }
      });
}

}  // namespace

void Join::Step(size_t shard, Context& context) {
  ZSet& out = Output(shard);
  const auto meet = [&](const Value& left, const Value& right, Weight weight) {
    pairing_.Meet(left, right, weight, context, out, faults(shard));
  };
  const auto meet_reversed = [&](const Value& right, const Value& left, Weight weight) {
    meet(left, right, weight);
  };

  if (in_first_step()) {  // The indexes may be older than the join: add A ⋈ B.
    KeyedRows earlier;
    for (const RowsOfKey& entry : left_.content(shard).entries()) {
      for (const Row& row : entry.rows.rows()) {
        earlier.push_back({entry.key, Hash(entry.key), row.doc, row.weight});
      }
    }
    ProbeIndex(earlier, right_.content(shard), meet);
  }

  const KeyedRows& left = left_.output(shard);
  const KeyedRows& right = right_.output(shard);
  ProbeIndex(left, right_.content(shard), meet);
  ProbeIndex(right, left_.content(shard), meet_reversed);

  RowsByKey smaller;
  if (left.size() < right.size()) {
    AddRows(left, smaller);
    ProbeIndex(right, smaller, meet_reversed);
  } else {
    AddRows(right, smaller);
    ProbeIndex(left, smaller, meet);
  }
}

}  // namespace freshet::dbsp
