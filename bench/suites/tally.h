// The aggregates of some whole numbers, for answers.
#pragma once

#include <algorithm>
#include <cstdint>

namespace freshet::suites {

struct Tally {
  void Add(int64_t number) {
    ++count;
    sum += number;
    min = std::min(min, number);
    max = std::max(max, number);
  }

  int64_t count = 0;
  int64_t sum = 0;
  int64_t min = INT64_MAX;
  int64_t max = INT64_MIN;
};

}  // namespace freshet::suites
