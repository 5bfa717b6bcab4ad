// Incremental equi-join. With A and B the sums of all earlier changes:
//
//   out = dA ⋈ B + A ⋈ dB + dA ⋈ dB
//
// Join is bilinear, so weights multiply and a delete needs no case of its own. No term reads an
// updated index, so joins can share indexes, and both sides may be the same one.
//
// State: none but the indexes.
// Cost:  expected O(|dA| + |dB| + pairs that share a key).
#pragma once

#include "dbsp/operators/index.h"
#include "dbsp/operators/pairing.h"

namespace freshet::dbsp {

class Join final : public Stream {
 public:
  Join(size_t shards, const IndexPtr& left, const IndexPtr& right, Pairing pairing)
      : Stream(shards, {left, right}), left_(*left), right_(*right), pairing_(std::move(pairing)) {
    GrowWithInputs();
  }

 private:
  void Step(size_t shard, Context& context) override;

  const Index& left_;
  const Index& right_;
  const Pairing pairing_;
};

}  // namespace freshet::dbsp
