// Keeps the rows of each key in an order, for the operators whose answer for a row depends on its
// place among the others. A partition says what that answer is: see top.h and window.h.
//
// State: that of the partitions that have rows.
// Cost:  that of the touched partitions, which answer in the step's last pass.
#pragma once

#include <functional>

#include "dbsp/operators/key_by.h"
#include "dbsp/ordering.h"

namespace freshet::dbsp {

// A row's place in its partition.
struct Ranked {
  Value description;  // A list that starts with the sort keys.
  Value row;          // Decides among peers.

  struct Before {
    const Ordering* ordering;
    bool operator()(const Ranked& a, const Ranked& b) const {
      const int order = CompareKeys(*ordering, a.description, b.description);
      return (order != 0 ? order : CompareSpelled(a.row, b.row)) < 0;
    }
  };
};

class Partition {
 public:
  // Summed over a step, so what a partition takes back at once goes no further.
  struct Changes {
    Bag rows;
    Bag failures;  // Lists of a message and a row.
  };

  virtual ~Partition() = default;
  // Within a step, a row's delete may come before its insert.
  virtual void Add(const Value& description, const Value& row, Weight weight, Changes& out) = 0;
  virtual void EndStep(Changes& out) = 0;
  virtual size_t size() const = 0;
};

struct Partitioning {
  FunctionPtr describe;                              // A row on which it fails is left out.
  std::function<std::unique_ptr<Partition>()> make;  // Outlives what it makes.
  Site site;
};

class Partitioned final : public Stream {
 public:
  Partitioned(size_t shards, const KeyByPtr& input, Partitioning partitioning)
      : Stream(shards, {input}),
        input_(*input),
        partitioning_(std::move(partitioning)),
        states_(shards) {}

  Footprint footprint() const override;

 private:
  struct Entry {
    Value key;
    std::unique_ptr<Partition> partition;
    bool touched = false;
  };
  struct State {
    HashTable<Entry> entries;
    std::vector<Value> touched;  // Keys.
    Partition::Changes changes;
  };

  void Step(size_t shard, Context& context) override;

  const KeyBy& input_;
  const Partitioning partitioning_;
  PerShard<State> states_;
};

}  // namespace freshet::dbsp
