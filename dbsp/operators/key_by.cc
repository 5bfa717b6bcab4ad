#include "dbsp/operators/key_by.h"

namespace freshet::dbsp {

void KeyBy::Send(Value&& key, const Row& row) {
  const uint64_t hash = Hash(key);
  Output(ShardOf(hash, shards())).emplace_back(std::move(key), hash, row.doc, row.weight);
}

void KeyBy::Step(size_t shard, Context& context) {
  for (const Row& row : input_.output(shard)) {
    Value scratch;
    const Value* key =
        keying_.function == nullptr ? &row.doc : keying_.function->Call(row.doc, scratch, context);
    if (key == nullptr) {
      faults(shard).push_back({MakeFault(keying_.site, row.doc, row.doc, context), row.weight});
    } else if (keying_.count == Keying::kEach) {
      for (const Value& each : key->items()) Send(Value(each), row);
    } else if (keying_.count == Keying::kOne || !key->is_null()) {
      Send(Keep(key, scratch), row);
    }
  }
}

}  // namespace freshet::dbsp
