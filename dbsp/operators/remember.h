// Runs a stage whose answer can differ each time, such as one that reads the clock.
//
// The stage runs once, when a document first appears. Further copies get the same answer and a
// retraction takes it back, so nothing is left behind. The input is keyed by its whole row.
//
// State: the answer for each live document.
// Cost:  O(n log n) for n changes.
#pragma once

#include "dbsp/ledger.h"
#include "dbsp/operators/chain.h"
#include "dbsp/operators/key_by.h"

namespace freshet::dbsp {

// Where the random draws for one document start. `salt` tells operators apart.
inline uint64_t EntropyFor(uint64_t seed, uint64_t salt, const Value& doc) {
  return Mix(Mix(seed, salt), Hash(doc));
}

class Remember final : public Stream {
 public:
  // The ledger, if any, gets each document's clock and entropy.
  Remember(size_t shards, const KeyByPtr& input, Stage stage, uint64_t salt, Ledger* ledger)
      : Stream(shards, {input}),
        input_(*input),
        stage_(std::move(stage)),
        salt_(salt),
        ledger_(ledger),
        changes_(shards),
        answers_(shards) {}

  Footprint footprint() const override { return FootprintOf(answers_); }

 private:
  struct Answer {  // For one copy.
    Value key;
    Weight copies = 0;
    ZSet rows;
    ZSet faults;
  };

  void Step(size_t shard, Context& context) override;
  void Draw(Answer& answer, Context context, Ledger::Page* page) const;

  const KeyBy& input_;
  const Stage stage_;
  const uint64_t salt_;
  Ledger* const ledger_;
  PerShard<ZSet> changes_;  // So far in this step.
  PerShard<HashTable<Answer, IsIdentical>> answers_;
};

}  // namespace freshet::dbsp
