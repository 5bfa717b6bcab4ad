// The aggregates, and what each costs to maintain.
#pragma once

#include <cstdint>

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

}  // namespace freshet::dbsp
