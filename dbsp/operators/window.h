// Gives each row of a partition its number, or a value drawn from the rows around it.
//
// A change is worked outward from its place, only as far as a frame can reach it or the results
// keep changing. Frames slide, so an aggregate takes each row in once and out once.
//
// State: every copy of every row, with what was emitted for it.
// Cost:  O(log n + rows reached) a change. Under a running total, all rows after it are reached.
#pragma once

#include "dbsp/operators/accumulator.h"
#include "dbsp/operators/partitioned.h"
#include "dbsp/value/shape.h"

namespace freshet::dbsp {

// A row is described by its sort keys, then one argument for each function.
struct WindowSettings {
  Ordering ordering;
  std::vector<WindowFunction> functions;
  Shape::Ref shape;  // Of the output: the row, then each function's result.
};

// The settings must outlive it.
std::unique_ptr<Partition> MakeWindow(const WindowSettings& settings);

}  // namespace freshet::dbsp
