// One row for each key, from aggregates of the rows that have the key:
//
//   out = for each touched group, finish(its state now) - finish(its state before)
//
// With no aggregates and the row as its key, this is DISTINCT.
//
// State: for each group, its key's spellings, its accumulators and the row last emitted.
// Cost:  that of the accumulators for each change, and one finish for each touched group.
#pragma once

#include "dbsp/operators/accumulator.h"
#include "dbsp/operators/key_by.h"

namespace freshet::dbsp {

struct Grouping {
  struct Aggregate {
    Fold fold;
    bool skips_null = true;
    bool distinct = false;
  };
  std::vector<Aggregate> aggregates;  // An input row is a list of their arguments, or the only one.
  // From a list of the key, in its least spelling, and the results, to the group's row.
  FunctionPtr finish;
  // Whether the group with the null key gives a row even while it is empty.
  bool null_group_stays = false;
  Site site;
};

class Group final : public Stream {
 public:
  Group(size_t shards, const KeyByPtr& input, Grouping grouping)
      : Stream(shards, {input}), input_(*input), grouping_(std::move(grouping)), states_(shards) {}

  Footprint footprint() const override;

 private:
  struct Members {
    Value key;
    Spellings spellings;
    std::vector<std::unique_ptr<Accumulator>> accumulators;
    Value emitted;  // A row or a fault; null before the first.
    bool failed = false;
    bool touched = false;
  };

  struct State {
    HashTable<Members> groups;
    std::vector<size_t> touched;  // Positions in `groups`.
  };

  void Step(size_t shard, Context& context) override;
  Members& Touch(State& state, const Value& key, uint64_t hash) const;
  void Add(const KeyedRow& change, State& state) const;
  // The group's row and false, or a fault and true.
  std::pair<Value, bool> Finish(const Members& group, Context& context) const;

  const KeyBy& input_;
  const Grouping grouping_;
  PerShard<State> states_;
};

}  // namespace freshet::dbsp
