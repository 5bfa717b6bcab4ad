// Flattens a spec's `tables`, `views` and `pipeline` into one list, with every template expanded.
// Nothing after this knows of templates.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "expr/located.h"

namespace freshet {

// A table, a view or a stage. One that comes from a composite is named `outer::inner`.
struct Entry {
  Located name;
  std::string module;  // `table` and `view` too.
  // A map. Of a stage, its `config` and `inputs`; of a table or view, what it has in its own
  // section. Each input is the name of another entry, or is left for its reader to refuse.
  Located settings;
  // Within a composite: the names that stand for others there.
  std::map<std::string, std::string> other_names;
  std::string statement;  // The CREATE that defines it, if one does. Its settings are then empty.
};

struct Expansion {
  std::vector<Entry> entries;
  std::map<std::string, std::string> outputs;  // By each use of a composite, what its readers get.
};

// `taken` and `outputs` are what is in use already. Template files are read relative to the root's.
absl::StatusOr<Expansion> ExpandTemplates(const Located& root,
                                          const std::vector<std::string>& taken,
                                          const std::map<std::string, std::string>& outputs);

}  // namespace freshet
