// Reads the start of an input, for `describe`.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/console.h"
#include "cli/inputs.h"
#include "cli/table_sample.h"
#include "pipeline/plugins/registry.h"

namespace freshet::cli {

struct InputSample {
  StageSpec stage;  // That reads it.
  std::string format;
  bool of_changes = false;
  std::vector<expr::Path> key;  // If the format has one for all its tables.
  // Of a database, by table: what its catalogue has.
  std::map<std::string, std::vector<std::string>> known_keys;
  std::vector<std::pair<std::string, TableSample>> tables;
  int64_t unreadable = 0;
  bool is_whole = false;
};

// The inputs that an argument stands for: for a data source, one for each resource.
absl::StatusOr<std::vector<InputArgument>> ListInputs(const std::string& written, Plugins& plugins);
// Unless the flags or its name give the format, its first record does.
absl::StatusOr<InputSample> SampleInput(const InputArgument& input, const Arguments& arguments,
                                        Plugins& plugins, Console& console);

}  // namespace freshet::cli
