// The aggregates of some whole numbers, for answers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace freshet::suites {

struct Tally {
  void Add(int64_t number) {
    ++count;
    sum += number;
    min = std::min(min, number);
    max = std::max(max, number);
  }

  // Less its fraction.
  std::optional<int64_t> Mean() const {
    return count == 0 ? std::nullopt : std::optional(sum / count);
  }

  int64_t count = 0;
  int64_t sum = 0;
  int64_t min = INT64_MAX;
  int64_t max = INT64_MIN;
};

}  // namespace freshet::suites
