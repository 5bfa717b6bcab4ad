// A node of the circuit. Its state and its output are split into shards, and a step on one shard
// reads only that shard of its inputs. Rows change shard in KeyBy alone.
//
// An operator owns its inputs, so it lives as long as anything reads it.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "dbsp/fault.h"
#include "dbsp/function.h"
#include "dbsp/zset.h"

namespace freshet::dbsp {

// By the hash's high bits: hash tables use the low ones.
inline size_t ShardOf(uint64_t hash, size_t shards) { return (hash >> 32) * shards >> 32; }

// Keeps a buffer's memory for the next step, unless one huge step has blown it up.
void ClearForReuse(auto& rows) {
  constexpr size_t kReusedRows = 1 << 18;
  rows.clear();
  if (rows.capacity() > kReusedRows) rows.shrink_to_fit();
}

struct Footprint {
  size_t entries = 0;
  size_t bytes = 0;

  void operator+=(const Footprint& more) {
    entries += more.entries;
    bytes += more.bytes;
  }
};

// Of one hash table for each shard.
Footprint FootprintOf(const auto& tables) {
  Footprint total;
  for (const auto& table : tables) total += {table.size(), table.bytes()};
  return total;
}

struct Figures {
  int64_t runs = 0;  // Calls of Step().
  int64_t rows_out = 0;
  std::chrono::nanoseconds time{};  // Only if the circuit is timed.
};

class Operator {
 public:
  using Inputs = std::vector<std::shared_ptr<Operator>>;

  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() {
    for (const auto& input : inputs_) std::erase(input->readers_, this);
  }

  size_t shards() const { return shards_.size(); }
  const Inputs& inputs() const { return inputs_; }
  const Figures& figures() const { return figures_; }
  const Bag& held_faults() const { return held_faults_; }
  virtual Footprint footprint() const { return {}; }

 protected:
  Operator(size_t shards, Inputs inputs) : inputs_(std::move(inputs)), shards_(shards) {
    for (const auto& input : inputs_) input->readers_.push_back(this);
  }

  // Called in each pass in which an input has changes on this shard, and on every shard in the
  // operator's first pass.
  virtual void Step(size_t shard, Context& context) = 0;
  // Called at the end of a pass for each shard that has output, which it must clear.
  virtual void Settle(size_t shard) = 0;
  virtual size_t OutputSize(size_t shard) const = 0;
  // Writes the sum of all earlier output, for readers that came late. An operator that cannot
  // must be read only from its own first pass on, or offer its state in another way.
  virtual void Replay(size_t /*shard*/) {}

  bool in_first_pass() const { return fresh_; }
  // For an operator that must see a whole step before it answers. False if this pass is the
  // step's last; otherwise true, and Step() will be called on this shard in the last one.
  bool WaitsForLastPass(size_t shard, const Context& context) {
    shards_[shard].waits = !context.last_pass;
    return shards_[shard].waits;
  }
  bool has_readers() const { return !readers_.empty(); }
  ZSet& faults(size_t shard) { return shards_[shard].faults; }
  void NoteOutput(size_t shard) {
    if (!std::exchange(shards_[shard].written, true)) written_shards_.push_back(shard);
  }

 private:
  friend class Circuit;

  struct Shard {
    bool awake = false;
    bool written = false;
    bool waits = false;
    ZSet faults;
  };

  Inputs inputs_;
  std::vector<Operator*> readers_;
  std::vector<Shard> shards_;
  std::vector<size_t> awake_shards_;
  std::vector<size_t> written_shards_;
  uint64_t order_ = 0;  // Greater than that of every input.
  bool fresh_ = true;
  Bag held_faults_;
  Figures figures_;
};

// An operator whose output is a batch for each shard. The buffers are reused from step to step.
template <class Batch>
class Producer : public Operator {
 public:
  const Batch& output(size_t shard) const { return output_[shard]; }

 protected:
  Producer(size_t shards, Inputs inputs) : Operator(shards, std::move(inputs)), output_(shards) {}

  Batch& Output(size_t shard) {
    NoteOutput(shard);
    return output_[shard];
  }
  void Settle(size_t shard) override { ClearForReuse(output_[shard]); }
  size_t OutputSize(size_t shard) const final { return output_[shard].size(); }

 private:
  std::vector<Batch> output_;
};

using Stream = Producer<ZSet>;
using StreamPtr = std::shared_ptr<Stream>;

}  // namespace freshet::dbsp
