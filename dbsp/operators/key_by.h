// Gives each row its key and sends it to the shard that owns the key. Every operator with keyed
// state reads one of these, so this is where a plan is cut into fragments.
//
// State: none.
// Cost:  O(keys).
#pragma once

#include "dbsp/operator.h"

namespace freshet::dbsp {

struct Keying {
  enum Count : uint8_t {
    kOne,         // The function gives the key.
    kUnlessNull,  // The same, but a row with a null key is dropped.
    kEach,        // It gives a list of distinct keys, and the row goes under each.
  };
  FunctionPtr function;  // Null to make each row its own key.
  Count count = kOne;
  Site site;
  // If set, it gives what goes on in place of the row, which then need not reach another core. Not
  // for kEach.
  FunctionPtr payload;
};

class KeyBy : public Producer<KeyedRows> {
 public:
  KeyBy(size_t shards, const StreamPtr& input, Keying keying);

 private:
  void Step(size_t shard, Context& context) final;
  bool IsExchange() const final { return shards() > 1; }
  void Receive(size_t from, size_t to) final;
  bool SendOn(size_t shard, Row& row, Context& context);
  void Route(size_t shard, Value&& key, Row&& row);

  Stream& input_;
  const Keying keying_;
  std::vector<std::vector<KeyedRows>> outboxes_;  // By sender, then receiver.
};

using KeyByPtr = std::shared_ptr<KeyBy>;

}  // namespace freshet::dbsp
