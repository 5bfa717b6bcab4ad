// Runs operators in order, one step at a time.
//
// Only operators and shards that a change reaches are visited, so the cost of a step does not
// depend on the size of the circuit. Between steps, operators can be added, and removed by
// dropping the last pointer to them.
#pragma once

#include <memory>
#include <vector>

#include "dbsp/operator.h"

namespace freshet::dbsp {

class Circuit {
 public:
  explicit Circuit(size_t shards, bool timed = false) : shards_(shards), timed_(timed) {}

  size_t shards() const { return shards_; }

  // The constructor gets the number of shards, then `arguments`.
  template <class Op, class... Arguments>
  std::shared_ptr<Op> Add(Arguments&&... arguments) {
    auto op = std::make_shared<Op>(shards_, std::forward<Arguments>(arguments)...);
    Enrol(op);
    return op;
  }

  // Has the next step run an operator that was fed from outside.
  void Wake(Operator& op, size_t shard);

  // Pushes what has been fed so far as far as it can go before the step ends. A large step is
  // quicker in many small passes, each of which finds its rows still in the cache.
  void Pass(Context& context);

  // The last pass of a step. Gives the step's change in faults, consolidated.
  ZSet Step(Context& context);

  // The step that must follow additions to a circuit that has run: the new operators get the
  // whole content of the older ones that they read, and the older ones stand still.
  ZSet Fill(Context& context);

  // Counts some work toward an operator's time.
  void Time(Operator& op, auto work) const {
    if (!timed_) return work();
    const auto start = std::chrono::steady_clock::now();
    work();
    op.figures_.time += std::chrono::steady_clock::now() - start;
  }

 private:
  void Enrol(const std::shared_ptr<Operator>& op);
  void RunAwake(Context& context);
  void Run(Operator& op, Context& context);
  static bool RunsLater(const Operator* a, const Operator* b) { return a->order_ > b->order_; }

  size_t shards_;
  bool timed_;
  uint64_t next_order_ = 0;
  std::vector<std::weak_ptr<Operator>> fresh_;
  std::vector<Operator*> awake_;  // A heap, earliest on top.
  std::vector<Operator*> unsettled_;
  std::vector<std::pair<Operator*, size_t>> waiting_;  // Shards, for the last pass.
  ZSet faults_;
};

}  // namespace freshet::dbsp
