#include "dbsp/operators/key_by.h"

namespace freshet::dbsp {

KeyBy::KeyBy(size_t shards, const StreamPtr& input, Keying keying)
    : Producer(shards, {input}), input_(*input), keying_(std::move(keying)), outboxes_(shards) {
  GrowWithInputs();
}

void KeyBy::Route(size_t shard, Value&& key, Row&& row) {
  const uint64_t hash = Hash(key);
  const size_t owner = ShardOf(hash, shards());
  KeyedRows& rows = owner == shard ? Output(shard) : outboxes_[shard][owner];
  if (rows.empty() && owner != shard) Send(shard, owner);
  rows.emplace_back(std::move(key), hash, std::move(row.doc), row.weight);
}

// Takes the row, unless a function fails on it.
bool KeyBy::SendOn(size_t shard, Row& row, Context& context) {
  Value scratch;
  const Value* key =
      keying_.function == nullptr ? &row.doc : keying_.function->Call(row.doc, scratch, context);
  if (key == nullptr) return false;
  if (keying_.count == Keying::kUnlessNull && key->is_null()) return true;
  if (keying_.count == Keying::kEach) {
    for (const Value& each : key->items()) Route(shard, Value(each), Row(row));
  } else if (keying_.payload == nullptr) {
    Route(shard, Keep(key, scratch), std::move(row));
  } else {
    Value made;
    const Value* payload = keying_.payload->Call(row.doc, made, context);
    if (payload == nullptr) return false;
    Route(shard, Keep(key, scratch), {Keep(payload, made), row.weight});
  }
  return true;
}

void KeyBy::Step(size_t shard, Context& context) {
  if (in_first_pass(shard)) outboxes_[shard].resize(shards());
  input_.Give(shard, [&](Row row) {
    if (!SendOn(shard, row, context))
      faults(shard).push_back({MakeFault(keying_.site, row.doc, row.doc, context), row.weight});
  });
}

void KeyBy::Receive(size_t from, size_t to) {
  KeyedRows& sent = outboxes_[from][to];
  // They are in another core's cache, and so are the sides of a joined row.
  for (const KeyedRow& row : sent) row.doc.Prefetch();
  for (KeyedRow& row : sent) {
    row.doc.PrefetchItems();
    Output(to).push_back(std::move(row));
  }
  ClearForReuse(sent);
}

}  // namespace freshet::dbsp
