// A command's arguments are shorthand for stages.
#pragma once

#include <optional>
#include <string>

#include "pipeline/spec/spec.h"

namespace freshet {

// An INPUT taken apart.
struct NamedInput {
  std::optional<std::string> table;  // Of a TABLE=FILE.
  std::string path;                  // `-` for stdin.

  explicit NamedInput(const std::string& written);

  bool is_database() const;                                // The path is a PostgreSQL URL.
  std::string FormatUnder(const std::string& flag) const;  // Empty if there is no --format.
  // Names the stage, puts it after those of earlier INPUTs, and lets it feed its tables.
  absl::Status AddTo(Spec& spec, StageSpec stage, const std::string& format) const;
};

// A stage with nothing in its config, and one setting for it, as if `--KEY` had given it.
StageSpec ArgumentStage(const std::string& name, const std::string& module,
                        const std::string& written);
void Configure(StageSpec& stage, const std::string& key, const Value& value);

}  // namespace freshet
