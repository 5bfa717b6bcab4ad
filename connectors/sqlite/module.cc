#include "connectors/sqlite/module.h"

#include <absl/strings/match.h>

#include <filesystem>

#include "connectors/sqlite/table_sink.h"

namespace freshet::sqlite {
namespace {

absl::StatusOr<TableOptions> ReadOptions(const StageSpec& stage) {
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(stage, {"path", "table", "digest-key"}));
  TableOptions options{.table = stage.inputs[0].text};
  RETURN_IF_ERROR(settings.Read("path", options.path));
  RETURN_IF_ERROR(settings.Read("table", options.table));
  RETURN_IF_ERROR(settings.Read("digest-key", options.digests_key));
  if (options.path.empty()) return RefuseStage(stage, "needs a path in its config");
  for (const char* reserved : {"sqlite_", kOwnPrefix}) {
    if (absl::StartsWithIgnoreCase(options.table, reserved))
      return Invalid(stage.place.ToString(), ": names that start with ", reserved,
                     " are reserved; give the stage another table");
  }
  // SQLite gives some relative names, such as `:memory:`, a meaning of their own.
  std::error_code unused;
  options.path =
      std::filesystem::absolute(std::filesystem::path(stage.folder) / options.path, unused);
  return options;
}

}  // namespace

absl::StatusOr<Module> MakeModule(const StageSpec& stage, const ModuleDefaults& defaults) {
  if (IsSource(stage)) return RefuseStage(stage, "(sqlite) is a sink, and needs inputs");
  ASSIGN_OR_RETURN(const TableOptions options, ReadOptions(stage));
  const Patience patience{defaults.notify, defaults.is_stopping};
  return Module{
      .sink = [options, patience](
                  const SinkInputs& inputs,
                  dbsp::Workers& /*unused*/) { return OpenTableSink(options, inputs, patience); },
      .check_inputs =
          [stage](const SinkInputs& inputs) { return RowLayout::CheckInputs(stage, inputs); },
      .database_file = options.path};
}

}  // namespace freshet::sqlite
