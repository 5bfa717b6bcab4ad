#include "dbsp/operators/partitioned.h"

namespace freshet::dbsp {

void Partitioned::Step(size_t shard, Context& context) {
  State& state = states_[shard];
  const auto fail = [&](const Value& row, Weight weight) {
    faults(shard).push_back({MakeFault(partitioning_.site, row, row, context), weight});
  };
  for (const KeyedRow& change : input_.output(shard)) {
    Value scratch;
    const Value* description = partitioning_.describe->Call(change.doc, scratch, context);
    if (description == nullptr) {
      fail(change.doc, change.weight);
      continue;
    }
    Entry& entry = state.entries.FindOrAdd(change.key, change.hash);
    if (entry.partition == nullptr) entry.partition = partitioning_.make();
    if (!std::exchange(entry.touched, true)) state.touched.push_back(change.key);
    entry.partition->Add(*description, change.doc, change.weight, state.changes);
  }
  if (WaitsForLastPass(shard, context)) return;

  for (const Value& key : state.touched) {
    const uint64_t hash = Hash(key);
    Entry& entry = *state.entries.Find(key, hash);
    entry.touched = false;
    entry.partition->EndStep(state.changes);
    if (entry.partition->size() == 0) state.entries.Erase(entry, hash);
  }
  state.touched.clear();
  const Partition::Changes changes = std::exchange(state.changes, {});
  Output(shard).assign(changes.rows.rows().begin(), changes.rows.rows().end());
  for (const auto& [failure, weight] : changes.failures.rows()) {
    context.failure = failure[0].as_text();
    fail(failure[1], weight);
  }
}

Footprint Partitioned::footprint() const {
  constexpr size_t kNodeBytes = 128;  // About: a tree node and its list of sort keys.
  Footprint total;
  for (const State& state : states_) {
    total.bytes += state.entries.bytes();
    for (const Entry& entry : state.entries.entries())
      total += {entry.partition->size(), entry.partition->size() * kNodeBytes};
  }
  return total;
}

}  // namespace freshet::dbsp
