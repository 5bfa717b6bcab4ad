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

struct Stage {
  enum Kind : uint8_t {
    kFilter,  // The function gives a boolean.
    kMap,     // It gives the new row.
    kExpand,  // It gives a list of new rows.
  };
  Kind kind;
  FunctionPtr function;
  Site site;
};

// Adds what `input` becomes to `out`. If the expansions together give more rows than the context
// allows, it becomes one fault and nothing else.
void RunStages(std::span<const Stage> stages, const Row& input, Context& context, ZSet& out,
               ZSet& faults);

class Chain final : public Stream {
 public:
  Chain(size_t shards, const StreamPtr& input, std::vector<Stage> stages)
      : Stream(shards, {input}), input_(*input), stages_(std::move(stages)) {}

 private:
  void Step(size_t shard, Context& context) override;

  const Stream& input_;
  const std::vector<Stage> stages_;
};

}  // namespace freshet::dbsp
