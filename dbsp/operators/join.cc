#include "dbsp/operators/join.h"

#include <algorithm>

namespace freshet::dbsp {
namespace {

// Calls meet(change, partner, weight) for each pair that shares a key.
void ProbeIndex(const KeyedRows& changes, const RowsByKey& partners, auto meet) {
  if (partners.empty()) return;
  partners.ForEachPrefetched(
      changes.size(), [&](size_t i) { return changes[i].hash; },
      [&](size_t i) {
        const KeyedRow& change = changes[i];
        const RowsOfKey* found = partners.Find(change.key, change.hash);
        if (found == nullptr) return;
        const std::span<const Row> rows = found->rows.rows();
        for (size_t at = 0; at < rows.size(); ++at) {
          if (at + 8 < rows.size()) rows[at + 8].doc.Prefetch();
          meet(change.doc, rows[at].doc, MultiplyWeights(change.weight, rows[at].weight));
        }
      },
      [](const RowsOfKey& entry, size_t /*i*/) { entry.rows.PrefetchStart(); },
      [](const RowsOfKey& entry, size_t /*i*/) { PrefetchLine(entry.rows.rows().data()); },
      [](const RowsOfKey& entry, size_t /*i*/) {
        const std::span<const Row> rows = entry.rows.rows();
        for (size_t at = 0; at < std::min<size_t>(rows.size(), 8); ++at) rows[at].doc.Prefetch();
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

  if (in_first_pass(shard)) {  // The indexes may be older than the join: add A ⋈ B.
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

  if (left.empty() || right.empty()) return;
  KeyedRows fewer = left.size() < right.size() ? left : right;
  RowsByKey by_key;
  MoveRows(fewer, by_key);
  const size_t before = out.size();
  if (left.size() < right.size()) {
    ProbeIndex(right, by_key, meet_reversed);
  } else {
    ProbeIndex(left, by_key, meet);
  }

  // Two updates that meet give eight rows, which sum to two. Left as they are, they would multiply
  // along a chain of joins.
  const auto retracts = [](const Row& row) { return row.weight < 0; };
  if (out.size() - before > std::max(left.size(), right.size()) &&
      std::ranges::any_of(std::span(out).subspan(before), retracts))
    Consolidate(out);
}

}  // namespace freshet::dbsp
