// The sum of several streams:
//
//   out = in1 + in2 + ...
//
// State: none.
// Cost:  O(changes).
#pragma once

#include "dbsp/operator.h"

namespace freshet::dbsp {

class Union final : public Stream {
 public:
  Union(size_t shards, const std::vector<StreamPtr>& streams)
      : Stream(shards, {streams.begin(), streams.end()}), streams_(streams) {
    GrowWithInputs();
  }

 private:
  void Step(size_t shard, Context& /*context*/) override {
    for (const StreamPtr& stream : streams_) stream->AppendTo(shard, Output(shard));
  }

  const std::vector<StreamPtr> streams_;
};

}  // namespace freshet::dbsp
