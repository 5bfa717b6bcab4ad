// The modules that a spec's stages can name.
#pragma once

#include <map>

#include "connectors/formats/format.h"
#include "expr/json/writer.h"
#include "pipeline/runtime/module.h"

namespace freshet {

// For the stages that do not say otherwise.
struct ModuleDefaults {
  Format format;  // Only its limits.
  bool follow = false;
  bool marks = false;
  bool dry_run = false;    // A sink that would change a cluster prints its writes.
  bool stays_live = true;  // Otherwise a server is read only to the end of its snapshot.
  // For a stage that waits for a server. Any thread may call them.
  std::function<void(const std::string& notice)> notify = [](const std::string& /*notice*/) {};
  std::function<bool()> is_stopping = [] { return false; };
};

// For one StageGraph. `more` are those that other folders have, by name.
ModuleMaker BuiltInModules(const ModuleDefaults& defaults,
                           std::map<std::string, ModuleMaker> more = {});

inline bool IsSource(const StageSpec& stage) { return stage.inputs.empty(); }
inline bool IsSink(const StageSpec& stage) {
  return !IsSource(stage) && stage.module != "transform" && !stage.module.starts_with("parse-");
}

// A message that starts with the stage's place and its name.
template <class... Parts>
absl::Status RefuseStage(const StageSpec& stage, const Parts&... parts) {
  return Invalid(stage.place.ToString(), ": stage ", Quote(stage.name), " ", parts...);
}

// For a stage whose records are JSON texts: the setting `format`, and that format's. It may have
// those that are `known` too.
absl::StatusOr<Format> ReadJsonFormat(const StageSpec& stage, Format limits,
                                      const std::vector<std::string>& known);
absl::Status ReadEncoding(const Settings& settings, std::string& encoding);
// The setting `max-size`.
absl::Status ReadSizeLimit(const StageSpec& stage, const Settings& settings, SizeLimit& limit);

}  // namespace freshet
