// The running value of one aggregate in one group. Values come and go in any order, so within a
// step a count may pass below zero; results are read between steps.
#pragma once

#include <memory>
#include <optional>

#include "dbsp/zset.h"

namespace freshet::dbsp {

enum class Fold : uint8_t {
  // O(1) a change. Those of numbers give null if there are too few.
  kCount,
  kSum,
  kWideSum,  // An integer sum that overflows becomes a decimal.
  kMean,
  kVariance,  // Of a sample, as is the next.
  kDeviation,
  kWholeVariance,  // Of a whole population, as is the next.
  kWholeDeviation,
  kSumOrReason,  // Of anything. Never fails: where there is no sum, it gives text that says why.
  // Amortised O(log n) a change.
  kLeast,  // Null if there are no values, as is the next.
  kGreatest,
  kList,  // Sorted. Reading it costs O(n).
};

inline bool NeedsNumbers(Fold fold) { return fold > Fold::kCount && fold < Fold::kSumOrReason; }

class Accumulator {
 public:
  // If `distinct`, it folds each value once, in its least spelling.
  static std::unique_ptr<Accumulator> For(Fold fold, bool distinct = false);

  virtual ~Accumulator() = default;
  virtual void Add(const Value& value, Weight weight) = 0;
  // nullopt on failure, with the reason in `failure`.
  virtual std::optional<Value> Result(std::string& failure) = 0;
  // How many values it keeps.
  virtual size_t size() const { return 0; }
};

}  // namespace freshet::dbsp
