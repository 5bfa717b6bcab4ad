#include "dbsp/operators/group.h"

#include <algorithm>
#include <functional>

namespace freshet::dbsp {

Group::Members& Group::Touch(State& state, const Value& key, uint64_t hash) const {
  Members& group = state.groups.FindOrAdd(key, hash);
  if (std::exchange(group.touched, true)) return group;
  state.touched.push_back(state.groups.PositionOf(group));
  if (group.accumulators.empty()) {
    group.accumulators.reserve(grouping_.aggregates.size());
    for (const Grouping::Aggregate& aggregate : grouping_.aggregates) {
      group.accumulators.push_back(
          Accumulator::For(aggregate.fold, aggregate.distinct, input_.only_grows()));
    }
  }
  return group;
}

void Group::Add(const KeyedRow& change, State& state) const {
  const std::vector<Grouping::Aggregate>& aggregates = grouping_.aggregates;
  Members& group = Touch(state, change.key, change.hash);
  group.spellings.Add(change.key, change.weight);
  for (size_t i = 0; i < aggregates.size(); ++i) {
    const Value& argument = aggregates.size() == 1 ? change.doc : change.doc[i];
    if (!argument.is_null() || !aggregates[i].skips_null)
      group.accumulators[i]->Add(argument, change.weight);
  }
}

std::pair<Value, bool> Group::Finish(const Members& group, Context& context) const {
  const Value& key = group.spellings.copies() == 0 ? kNull : group.spellings.Least();
  const auto fault = [&] {
    const Value message = Value::Text(context.failure);
    return std::pair(
        Value::List({grouping_.site.label, Value::List(KeyParts(key)), message, kNull}), true);
  };
  Value results = Value::BlankList(1 + group.accumulators.size());
  const std::span<Value> items = results.Edit();
  items[0] = key;
  for (size_t i = 0; i < group.accumulators.size(); ++i) {
    std::optional<Value> result = group.accumulators[i]->Result(context.failure);
    if (!result) return fault();
    items[i + 1] = *std::move(result);
  }
  Value scratch;
  const Value* row = grouping_.finish->Call(results, scratch, context);
  return row == nullptr ? fault() : std::pair(Keep(row, scratch), false);
}

void Group::Step(size_t shard, Context& context) {
  State& state = states_[shard];
  if (in_first_pass(shard) && grouping_.null_group_stays && shard == ShardOf(Hash(kNull), shards()))
    Touch(state, kNull, Hash(kNull));
  const KeyedRows& changes = input_.output(shard);
  state.groups.ForEachPrefetched(
      changes.size(), [&](size_t i) { return changes[i].hash; },
      [&](size_t i) { Add(changes[i], state); });

  if (WaitsForLastPass(shard, context)) return;

  const auto emit = [&](const Members& group, Weight weight) {
    if (group.emitted.is_null()) return;
    (group.failed ? faults(shard) : Output(shard)).push_back({group.emitted, weight});
  };
  // Last position first, since erasing a group moves the last one.
  std::ranges::sort(state.touched, std::greater());
  for (const size_t position : state.touched) {
    Members& group = state.groups.entries()[position];
    group.touched = false;
    if (group.spellings.copies() == 0 && !(grouping_.null_group_stays && group.key.is_null())) {
      emit(group, -1);
      state.groups.Erase(group, Hash(group.key));
    } else if (auto [row, failed] = Finish(group, context); !Identical(row, group.emitted)) {
      emit(group, -1);
      group.emitted = std::move(row);
      group.failed = failed;
      emit(group, +1);
    }
  }
  state.touched.clear();
}

Footprint Group::footprint() const {
  Footprint total;
  for (const State& state : states_) {
    total.bytes += state.groups.bytes();
    for (const Members& group : state.groups.entries()) {
      if (!grouping_.null_group_stays || group.spellings.copies() != 0) ++total.entries;
      total.bytes += group.emitted.BoxedBytes();
      for (const auto& accumulator : group.accumulators) {
        total.entries += accumulator->size();
        total.bytes += accumulator->size() * sizeof(Row);
      }
    }
  }
  return total;
}

}  // namespace freshet::dbsp
