// A run of filters, maps and expansions, fused into one pass over the rows:
//
//   out = f(in)
//
// Each is linear, so a change goes through by itself and keeps its weight. A row on which a stage
// fails becomes a fault that names that stage; the rows beside it go on.
//
// State: none.
// Cost:  O(rows in and between the stages).
#pragma once

#include <vector>

#include "dbsp/operator.h"

namespace freshet::dbsp {

// Makes the row for one item of an expansion.
class Placer {
 public:
  virtual ~Placer() = default;
  // `copy` comes as `row`, or as the previous item left it: unless that one was kept, its memory
  // is used again. On failure the result is false, and the context says why.
  virtual bool Place(const Value& row, const Value& item, int64_t index, Value& copy,
                     Context& context) const = 0;
};

struct Stage {
  enum Kind : uint8_t {
    kFilter,  // The function gives a boolean.
    kMap,     // It gives the new row.
    kRepeat,  // It gives a whole number, not below zero, by which the weight is multiplied.
    kExpand,  // It gives a list, and the placer makes a row of each item.
  };
  Kind kind;
  FunctionPtr function;
  Site site;
  std::shared_ptr<const Placer> placer;
};

// Adds what `input` becomes to `out`. If the expansions together give more rows than the context
// allows, it becomes one fault and nothing else.
void RunStages(std::span<const Stage> stages, Row&& input, Context& context, ZSet& out,
               ZSet& faults);

class Chain final : public Stream {
 public:
  Chain(size_t shards, const StreamPtr& input, std::vector<Stage> stages)
      : Stream(shards, {input}), input_(*input), stages_(std::move(stages)) {
    GrowWithInputs();
  }

 private:
  void Step(size_t shard, Context& context) override;

  Stream& input_;
  const std::vector<Stage> stages_;
};

}  // namespace freshet::dbsp
