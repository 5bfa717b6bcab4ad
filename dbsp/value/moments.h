// The count, sum and sum of squares of some numbers, with no rounding until they are read. So the
// order of the terms does not matter, and a term that is taken away leaves no trace.
#pragma once

#include <memory>
#include <optional>

#include "dbsp/value/value.h"

namespace freshet {

class Moments {
 public:
  // Adds `times` copies of a number; negative to take them away, even before they were added.
  void Add(const Value& number, int64_t times);

  // The variance, or with `root` the standard deviation; null for too few terms. A double if any
  // term now in it is one, and else a decimal with PostgreSQL's scale. nullopt on overflow.
  std::optional<Value> Spread(bool of_sample, bool root) const;

 private:
  struct Sums;
  struct SumsDeleter {
    void operator()(Sums* sums) const;
  };

  std::unique_ptr<Sums, SumsDeleter> sums_;
};

}  // namespace freshet
