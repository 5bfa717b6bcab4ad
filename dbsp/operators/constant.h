// Rows that are there from the first step on, and never change.
#pragma once

#include "dbsp/operator.h"

namespace freshet::dbsp {

class Constant final : public Stream {
 public:
  Constant(size_t shards, std::vector<Value> rows) : Stream(shards, {}), rows_(std::move(rows)) {
    GrowWithInputs();
  }

 private:
  void Step(size_t shard, Context& /*context*/) override {
    if (shard != 0) return;
    for (const Value& row : rows_) Output(shard).push_back({row, 1});
  }

  const std::vector<Value> rows_;
};

}  // namespace freshet::dbsp
