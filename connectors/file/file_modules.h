// The modules `stdin`, `stdout` and `file`.
#pragma once

#include <string>
#include <vector>

#include "connectors/modules.h"

namespace freshet {

// For the stages of one graph, so that no two read stdin, and none writes a file that another uses.
class FileModules {
 public:
  explicit FileModules(ModuleDefaults defaults) : defaults_(std::move(defaults)) {}

  absl::StatusOr<Module> MakeSource(const StageSpec& stage, Carries wanted);
  absl::StatusOr<Module> MakeSink(const StageSpec& stage);  // Before any source.
  // For the file that a sink writes. Sinks of a database may share one.
  absl::Status Reserve(const StageSpec& stage, const std::string& path, bool is_database);

 private:
  struct Written {
    std::string path;  // Absolute, with no links.
    std::string stage;
    bool is_database;
  };

  absl::StatusOr<std::vector<std::string>> PatternsOf(const StageSpec& stage,
                                                      const Settings& settings);
  absl::StatusOr<std::string> SinkPathOf(const StageSpec& stage, const Settings& settings);

  ModuleDefaults defaults_;
  bool reads_stdin_ = false;
  std::vector<Written> written_;
};

}  // namespace freshet
