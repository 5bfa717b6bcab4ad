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
      : Stream(shards, {streams.begin(), streams.end()}), streams_(streams) {}

 private:
  void Step(size_t shard, Context& /*context*/) override {
    ZSet& out = Output(shard);
    for (const StreamPtr& stream : streams_) {
      out.insert(out.end(), stream->output(shard).begin(), stream->output(shard).end());
    }
  }

  const std::vector<StreamPtr> streams_;
};

}  // namespace freshet::dbsp
