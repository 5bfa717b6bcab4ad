// Loads shared libraries, by their paths or their manifests. None is ever unloaded.
#pragma once

#include <freshet/plugin.h>

#include <clocale>
#include <map>
#include <string>
#include <vector>

#include "pipeline/plugins/plugin.h"

namespace freshet {

// One plugin of a library that has been loaded.
struct Export {
  const freshet_plugin* functions = nullptr;
  std::string file;
  locale_t (*use_locale)(locale_t) = nullptr;  // Of its own C library, if it has one.

  PluginMetadata metadata() const;
  // Gives the functions, ready to be called on this thread.
  const freshet_plugin& Enter() const;
};

class Libraries {
 public:
  // Loads each `*.plugin` file in it. One that fails is told of, and skipped.
  absl::Status LoadDirectory(const std::string& folder, const Notify& notify);
  // A library, or a manifest.
  absl::StatusOr<std::vector<Export>> Load(const std::string& path);

  const std::vector<Export>& in_directories() const { return in_directories_; }
  const std::vector<std::string>& failures() const { return failures_; }  // Of those.

 private:
  std::map<std::string, absl::StatusOr<std::vector<Export>>> loaded_;  // By canonical path.
  std::vector<Export> in_directories_;
  std::vector<std::string> failures_;
};

}  // namespace freshet
