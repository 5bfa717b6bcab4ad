// The first rows of a partition: those whose number is above `skip` and at most `last`.
//
// The rows lie in two trees, those that show and those that wait, so a delete is made up for by
// moving one row across. Skipping takes away what a second such pair shows.
//
// State: every row, or with `skip` every row twice. If the input only grows, none waits.
// Cost:  O(log n) for each change, and for each row that comes to show or ceases to.
#pragma once

#include "dbsp/operators/partitioned.h"

namespace freshet::dbsp {

struct TopSettings {
  Ordering ordering;
  Numbering numbering = Numbering::kRowNumber;
  int64_t skip = 0;  // Always counts rows one by one.
  int64_t last = 0;  // At least `skip`.
  bool only_grows = false;
};

// The settings must outlive it.
std::unique_ptr<Partition> MakeTop(const TopSettings& settings);

}  // namespace freshet::dbsp
