// Where a table's changes enter the circuit: one Table for each shard.
#pragma once

#include "dbsp/circuit.h"
#include "pipeline/state/table.h"

namespace freshet {

class TableInput final : public dbsp::Stream {
 public:
  explicit TableInput(size_t shards) : Producer(shards, {}), tables_(shards), queues_(shards) {}

  // The change must stay where it is until Flush(). True if it is the first since the last one.
  bool Queue(Change& change) {
    const bool first = queued_shards_.empty();
    if (change.op == Change::kTruncate) {
      for (size_t shard = 0; shard < shards(); ++shard) QueueOn(shard, change);
    } else {
      QueueOn(shards() == 1 ? 0 : dbsp::ShardOf(Hash(change.key), shards()), change);
    }
    return first;
  }

  // Applies the queued changes, as part of the circuit's next step.
  void Flush(dbsp::Circuit& circuit) {
    for (const size_t shard : queued_shards_) {
      circuit.Time(*this, [&] { tables_[shard].Apply(queues_[shard], Output(shard)); });
      queues_[shard].clear();
      circuit.Wake(*this, shard);
    }
    queued_shards_.clear();
  }

  bool Holds(const Value& key) const {
    return tables_[dbsp::ShardOf(Hash(key), shards())].Holds(key);
  }
  dbsp::ZSet Content() const {
    dbsp::ZSet rows;
    for (const Table& table : tables_) table.AppendContent(rows);
    return rows;
  }

  dbsp::Footprint footprint() const override {
    dbsp::Footprint total;
    for (const Table& table : tables_) total += table.footprint();
    return total;
  }

 private:
  void QueueOn(size_t shard, Change& change) {
    if (queues_[shard].empty()) queued_shards_.push_back(shard);
    queues_[shard].push_back(&change);
  }
  void Step(size_t /*shard*/, dbsp::Context& /*context*/) override {}  // Flush() wrote the output.
  void Replay(size_t shard) override { tables_[shard].AppendContent(Output(shard)); }

  std::vector<Table> tables_;
  std::vector<std::vector<Change*>> queues_;
  std::vector<size_t> queued_shards_;
};

}  // namespace freshet
