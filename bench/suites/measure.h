// Runs one view of a workload that has been written, and gives figures only if it was right.
#pragma once

#include "bench/suites/suite.h"

namespace freshet::suites {

struct Figure {
  std::string_view name;
  double value;
  int places = 0;  // Worth printing.
};

struct Trial {
  std::string view;
  std::string deltas_path;  // A scratch file.
  int64_t repeat = 1;
  std::optional<int64_t> workers;
};

// Each figure is the median of its runs, and every run is checked.
absl::StatusOr<std::vector<Figure>> Measure(const Suite& suite, const Workload& workload,
                                            const Trial& trial);

}  // namespace freshet::suites
