// A sum with no rounding until it is read, so that it does not depend on the order of its terms
// and a term that is taken away leaves no trace.
//
// The result has the widest type among the terms now in it: integer, decimal at the greatest
// scale, or double. A double counts with its exact binary value.
#pragma once

#include <memory>
#include <optional>

#include "dbsp/value/value.h"

namespace freshet {

class ExactSum {
 public:
  // Adds `times` copies of a number; negative to take them away. O(1).
  void Add(const Value& number, int64_t times) {
    Int128 total = 0;
    if (number.is_int() &&
        !__builtin_add_overflow(integers_, Int128{number.as_int()} * times, &total)) {
      integers_ = total;
    } else {
      AddWide(number, times);
    }
  }

  // nullopt if the total does not fit its type.
  std::optional<Value> Total() const;
  // The same, but an integer beyond 64 bits becomes a decimal.
  std::optional<Value> WideTotal() const;
  // The double nearest to the total divided by `count`, which must be positive.
  double Mean(int64_t count) const;

 private:
  struct Wide;
  struct WideDeleter {
    void operator()(Wide* wide) const;
  };

  void AddWide(const Value& number, int64_t times);

  Int128 integers_ = 0;
  std::unique_ptr<Wide, WideDeleter> wide_;  // Most sums never need it.
};

}  // namespace freshet
