// Reads the start of an input, for `describe`.
#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/table_sample.h"

namespace freshet::cli {

struct InputSample {
  StageSpec stage;  // That reads it.
  std::string format;
  bool of_changes = false;
  std::vector<expr::Path> key;  // If the format has one for all its tables.
  std::vector<std::pair<std::string, TableSample>> tables;
  int64_t unreadable = 0;
  bool is_whole = false;
};

// Unless the flags or its name give the format, its first record does.
absl::StatusOr<InputSample> SampleInput(const InputArgument& input, const Arguments& arguments,
                                        Console& console);

}  // namespace freshet::cli
