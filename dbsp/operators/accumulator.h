// The running value of one aggregate in one group. Values come and go in any order, so within a
// step a count may pass below zero; results are read between steps.
#pragma once

#include <memory>
#include <optional>

#include "dbsp/zset.h"

namespace freshet::dbsp {

enum class Fold : uint8_t {
  kCount,         // O(1) a change, as are the next three.
  kSum,           // Of numbers; null if there are none.
  kMean,          // Likewise.
  kSumOrReason,   // Of anything. Never fails: where there is no sum, it gives text that says why.
  kLeast,         // Amortised O(log n) a change, as are the rest; null if there are no values.
  kGreatest,      //
  kList,          // Sorted. Reading it costs O(n).
  kDistinctList,  // The same, with the least spelling of each value once.
};

class Accumulator {
 public:
  static std::unique_ptr<Accumulator> For(Fold fold);

  virtual ~Accumulator() = default;
  virtual void Add(const Value& value, Weight weight) = 0;
  // nullopt on failure, with the reason in `failure`.
  virtual std::optional<Value> Result(std::string& failure) = 0;
  // How many values it keeps.
  virtual size_t size() const { return 0; }
};

}  // namespace freshet::dbsp
