#include "dbsp/operators/consult.h"

#include <algorithm>

namespace freshet::dbsp {

void Consult::State::Touch(Memory& memory, Weight change) {
  AddWeight(memory.change, change);
  if (!std::exchange(memory.is_touched, true)) touched.push_back(memories.PositionOf(memory));
}

void Consult::Step(size_t shard, Context& context) {
  State& state = states_[shard];
  const KeyedRows& changes = input_.output(shard);
  state.memories.ForEachPrefetched(
      changes.size(), [&](size_t i) { return changes[i].hash; },
      [&](size_t i) {
        state.Touch(state.memories.FindOrAdd(changes[i].doc, changes[i].hash), changes[i].weight);
      });
  if (WaitsForLastPass(shard, context)) return;

  if (const uint64_t news = advisor_->news(); std::exchange(state.news, news) != news)
    TakeBackProvisional(shard);
  AskForNew(state, context);
  for (const size_t position : state.touched) {
    Memory& memory = state.memories.entries()[position];
    if (memory.change != 0) Emit(shard, memory.reply, memory.change);
    AddWeight(memory.copies, std::exchange(memory.change, 0));
    memory.is_touched = false;
  }
  ForgetDead(state);
}

// Their documents are then as if they had just appeared.
void Consult::TakeBackProvisional(size_t shard) {
  State& state = states_[shard];
  const Bag provisional = std::exchange(state.provisional, {});
  for (const Row& row : provisional.rows()) {
    Memory& memory = *state.memories.Find(row.doc, Hash(row.doc));
    Emit(shard, std::exchange(memory.reply, {}), -memory.copies);
    state.Touch(memory, std::exchange(memory.copies, 0));
  }
}

void Consult::AskForNew(State& state, Context& context) {
  std::vector<Memory*> asking;
  std::vector<Value> docs;
  for (const size_t position : state.touched) {
    Memory& memory = state.memories.entries()[position];
    if (memory.copies != 0 || memory.change == 0) continue;
    asking.push_back(&memory);
    docs.push_back(memory.key);
  }
  if (docs.empty()) return;
  std::vector<Reply> replies = advisor_->ReplyTo(docs, context, state.page);
  for (size_t i = 0; i < docs.size(); ++i) {
    if (replies[i].is_provisional) state.provisional.Add(docs[i], 1);
    asking[i]->reply = std::move(replies[i]);
  }
}

void Consult::Emit(size_t shard, const Reply& reply, Weight weight) {
  for (const auto& [list, out] :
       {std::pair(&reply.rows, &Output(shard)), std::pair(&reply.faults, &faults(shard))}) {
    if (list->is_null()) continue;
    for (const Value& doc : list->items()) out->push_back({doc, weight});
  }
}

// From the end, since the last entry takes an erased one's position.
void Consult::ForgetDead(State& state) {
  std::erase_if(state.touched,
                [&](size_t position) { return state.memories.entries()[position].copies != 0; });
  std::ranges::sort(state.touched, std::greater());
  for (const size_t position : state.touched) {
    Memory& memory = state.memories.entries()[position];
    if (memory.reply.is_provisional) state.provisional.Add(memory.key, -1);
    if (state.page != nullptr) state.page->Note(memory.key, kNull);
    state.memories.Erase(memory, Hash(memory.key));
  }
  ClearForReuse(state.touched);
}

Footprint Consult::footprint() const {
  Footprint total;
  for (const State& state : states_) {
    total += {state.memories.size() + state.provisional.rows().size(), state.memories.bytes()};
    for (const Memory& memory : state.memories.entries())
      total.bytes += memory.reply.rows.BoxedBytes();
  }
  return total;
}

}  // namespace freshet::dbsp
