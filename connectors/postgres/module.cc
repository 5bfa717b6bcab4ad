#include "connectors/postgres/module.h"

#include "connectors/postgres/sink.h"
#include "connectors/postgres/source.h"
#include "connectors/postgres/target_table.h"

namespace freshet::postgres {
namespace {

absl::StatusOr<Server> ServerOf(const StageSpec& stage, const Settings& settings,
                                const ModuleDefaults& defaults) {
  Server server{.stage = stage.name, .run = defaults};
  RETURN_IF_ERROR(settings.Read("url", server.url));
  if (server.url.empty()) {
    return RefuseStage(stage, "(postgres) needs a url, as in postgresql://USER@HOST/DATABASE");
  }
  if (const absl::Status checked = CheckUrl(server.url); !checked.ok())
    return settings.Find("url")->Refuse(MessageOf(checked));
  RETURN_IF_ERROR(settings.ReadMilliseconds("ready-timeout-ms", 0, server.ready_timeout));
  return server;
}

absl::StatusOr<Module> MakeSource(const StageSpec& stage, const ModuleDefaults& defaults) {
  ASSIGN_OR_RETURN(const Settings settings,
                   Settings::Of(stage, {"url", "ready-timeout-ms", "publication"}));
  ASSIGN_OR_RETURN(const Server server, ServerOf(stage, settings, defaults));
  std::string publication;
  RETURN_IF_ERROR(settings.Read("publication", publication));
  return SourceModule(server, publication);
}

absl::StatusOr<Module> MakeSink(const StageSpec& stage, const ModuleDefaults& defaults) {
  ASSIGN_OR_RETURN(const Settings settings,
                   Settings::Of(stage, {"url", "ready-timeout-ms", "table", "digest-key"}));
  SinkOptions options{.input = stage.inputs[0].text, .table = stage.inputs[0].text};
  ASSIGN_OR_RETURN(options.server, ServerOf(stage, settings, defaults));
  RETURN_IF_ERROR(settings.Read("table", options.table));
  RETURN_IF_ERROR(settings.Read("digest-key", options.digests_key));
  if (const size_t dot = options.table.find('.'); dot != std::string::npos) {
    options.schema = options.table.substr(0, dot);
    options.table.erase(0, dot + 1);
  }
  if (const absl::Status checked = CheckName(options.table); !checked.ok())
    return Invalid(stage.place.ToString(), ": ", MessageOf(checked));
  if (options.table.starts_with("_freshet_")) {
    return Invalid(stage.place.ToString(),
                   ": names that start with _freshet_ are reserved; give the stage another table");
  }
  return Module{
      .sink = [options](const SinkInputs& inputs,
                        dbsp::Workers& /*unused*/) { return OpenSink(options, inputs); },
      .check_inputs =
          [stage](const SinkInputs& inputs) { return RowLayout::CheckInputs(stage, inputs); }};
}

}  // namespace

absl::StatusOr<Module> MakeModule(const StageSpec& stage, const ModuleDefaults& defaults) {
  return IsSource(stage) ? MakeSource(stage, defaults) : MakeSink(stage, defaults);
}

}  // namespace freshet::postgres
