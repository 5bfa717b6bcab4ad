// Asks an advisor outside the circuit what each document becomes.
//
// It asks once, when a document first appears. Further copies get the same reply and a retraction
// takes it back, so nothing is left behind. A provisional reply is asked for again when the advisor
// has news. The input is keyed by its whole row.
//
// State: the reply for each live document.
// Cost:  O(changes), and one call of the advisor for each shard and step.
#pragma once

#include "dbsp/ledger.h"
#include "dbsp/operators/key_by.h"

namespace freshet::dbsp {

// For one copy. Each is a list, or null for none.
struct Reply {
  Value rows;
  Value faults;
  bool is_provisional = false;
};

// Shards call it at the same time.
class Advisor {
 public:
  virtual ~Advisor() = default;
  // On a page, it notes under each document what it needs to give the same reply in a later run.
  virtual std::vector<Reply> ReplyTo(std::span<const Value> docs, Context& context,
                                     Ledger::Page* page) = 0;
  virtual uint64_t news() const = 0;  // Grows whenever a provisional reply may have changed.
};

class Consult final : public Stream {
 public:
  Consult(size_t shards, const KeyByPtr& input, std::shared_ptr<Advisor> advisor, Ledger* ledger)
      : Stream(shards, {input}), input_(*input), advisor_(std::move(advisor)), states_(shards) {
    for (size_t shard = 0; shard < shards; ++shard)
      states_[shard].page = Ledger::PageOf(ledger, shard);
  }

  // Whether it would ask again on this shard, if it were woken.
  bool IsDue(size_t shard) const {
    return !states_[shard].provisional.empty() && states_[shard].news != advisor_->news();
  }
  Footprint footprint() const override;

 private:
  struct Memory {
    Value key;
    Weight copies = 0;
    Weight change = 0;  // So far in this step. A document that goes and comes back never left.
    Reply reply;
    bool is_touched = false;
  };

  struct State {
    HashTable<Memory, IsIdentical> memories;
    std::vector<size_t> touched;  // Positions, in the order of arrival.
    Bag provisional;
    uint64_t news = 0;  // As of before its provisional replies were asked for.
    Ledger::Page* page = nullptr;

    void Touch(Memory& memory, Weight change);
  };

  void Step(size_t shard, Context& context) override;
  void TakeBackProvisional(size_t shard);
  void AskForNew(State& state, Context& context);
  void Emit(size_t shard, const Reply& reply, Weight weight);
  static void ForgetDead(State& state);

  const KeyBy& input_;
  const std::shared_ptr<Advisor> advisor_;
  PerShard<State> states_;
};

}  // namespace freshet::dbsp
