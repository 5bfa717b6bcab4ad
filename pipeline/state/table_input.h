// Where a table's changes enter the circuit: one Table for each shard.
#pragma once

#include "dbsp/circuit.h"
#include "pipeline/state/intake.h"
#include "pipeline/state/ledgers.h"
#include "pipeline/state/table.h"

namespace freshet {

class TableInput final : public dbsp::Stream {
 public:
  enum class Kind : uint8_t {
    kChanging,
    kAppendOnly,  // It stores its documents only for views that come later.
    kPassing,     // The same, where none will come.
  };

  TableInput(size_t shards, Kind kind, Trimmer trimmer, const TableSpec& spec, Ledgers& ledgers);

  // Takes an admitted change, for the circuit's next pass.
  void Queue(Change&& change, dbsp::Circuit& circuit);
  // Has the next pass emit the whole content with this sign, and change nothing.
  void Restate(dbsp::Weight sign, dbsp::Circuit& circuit);

  // Whether the shard must be woken in a step with this clock, for rows that have grown too old.
  bool IsDue(size_t shard, Timestamp clock) const { return states_[shard].table.IsDue(clock); }
  bool retains() const { return retains_; }

  bool Holds(const Value& key) const {
    return !states_[dbsp::ShardOf(Hash(key), shards())].table.Find(key).is_null();
  }
  // Whether its last change `moves`; and after a pass, the document that this took away, or null.
  bool is_moving() const { return moving_key_.has_value(); }
  const Value& moved() const { return states_[dbsp::ShardOf(Hash(*moving_key_), shards())].moved; }
  // Between steps. The change that takes its fields from that document may come in a later run.
  void NoteMoved();
  size_t size() const;
  dbsp::ZSet Content() const;
  std::vector<Change> Upserts() const;
  std::vector<Value> Keys(size_t most) const;  // With those of the upserts that are queued.
  dbsp::Footprint footprint() const override;

 private:
  struct State {
    Table table;
    std::vector<Change> queue;
    Value moved;
    dbsp::Ledger::Page* rows = nullptr;  // It gets whole documents, by key.
  };

  void QueueOn(size_t shard, Change&& change, dbsp::Circuit& circuit);
  void Step(size_t shard, dbsp::Context& context) override;
  void Replay(size_t shard) override { states_[shard].table.AppendContent(Output(shard)); }

  const Kind kind_;
  const bool retains_;
  const Trimmer trimmer_;
  dbsp::PerShard<State> states_;
  size_t passed_ = 0;
  std::optional<Value> moving_key_;
  dbsp::Ledger::Page* moved_page_;
  dbsp::Posting noted_move_;
};

}  // namespace freshet
