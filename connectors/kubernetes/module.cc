#include "connectors/kubernetes/module.h"

#include <filesystem>

#include "connectors/file/file_modules.h"
#include "connectors/kubernetes/replay.h"
#include "connectors/kubernetes/sink.h"
#include "connectors/kubernetes/source.h"
#include "expr/json/writer.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet::kubernetes {
namespace {

absl::StatusOr<Settings> SettingsOf(const StageSpec& stage, std::vector<std::string> known) {
  known.insert(known.begin(), {"resources", "kubeconfig", "context", "service-account"});
  return Settings::Of(stage, known);
}

absl::StatusOr<AccessSettings> ReadAccess(const StageSpec& stage, const Settings& settings) {
  AccessSettings access;
  RETURN_IF_ERROR(settings.Read("kubeconfig", access.kubeconfig));
  RETURN_IF_ERROR(settings.Read("context", access.context));
  RETURN_IF_ERROR(settings.Read("service-account", access.service_account));
  if (!access.service_account.empty() && !(access.kubeconfig + access.context).empty())
    return settings.Refuse("service-account does not go with kubeconfig or context");
  for (std::string* path : {&access.kubeconfig, &access.service_account}) {
    if (!path->empty()) *path = std::filesystem::path(stage.folder) / *path;
  }
  return access;
}

absl::StatusOr<std::vector<Selection>> ReadSelections(const Located& resources) {
  std::vector<Selection> selections;
  for (const Located& written : resources.AsItems()) {
    ASSIGN_OR_RETURN(
        selections.emplace_back(),
        Selection::Parse(written, {"kind", "apiGroup", "version", "namespace", "labelSelector",
                                   "fieldSelector", "predicate", "decode", "as"}));
    const std::string& name = selections.back().name;
    if (std::ranges::count(selections, name, &Selection::name) > 1)
      return written.Refuse("two resources are called ", Quote(name), "; rename one with `as`");
  }
  return selections;
}

absl::StatusOr<std::vector<Timer>> ReadTimers(const Located* written) {
  std::vector<Timer> timers;
  if (written == nullptr) return timers;
  if (written->kind != Located::kMap)
    return written->Refuse("timers is a map from the names of tables to periods");
  for (size_t i = 0; i < written->keys.size(); ++i) {
    ASSIGN_OR_RETURN(const Clock::duration period, ParsePeriod(written->items[i]));
    timers.push_back({written->keys[i].text, period});
  }
  return timers;
}

absl::StatusOr<Module> SourceModule(const StageSpec& stage, const ModuleDefaults& defaults) {
  ASSIGN_OR_RETURN(const Settings settings,
                   SettingsOf(stage, {"namespace", "page-size", "timers"}));
  SourceOptions options{.stage = stage.name, .defaults = defaults};
  ASSIGN_OR_RETURN(options.access, ReadAccess(stage, settings));
  if (const Located* resources = settings.Find("resources")) {
    ASSIGN_OR_RETURN(options.selections, ReadSelections(*resources));
  }
  ASSIGN_OR_RETURN(options.timers, ReadTimers(settings.Find("timers")));
  RETURN_IF_ERROR(settings.Read("namespace", options.name_space));
  RETURN_IF_ERROR(settings.ReadNumber("page-size", 1, options.page_size));

  Format format = defaults.format;
  format.name = "changes";
  Module module = format.Decoding();
  module.key = ObjectKey();
  module.needs_no_reader = options.selections && options.selections->empty();
  module.source = [options](const Targets& all) { return OpenSource(options, all); };
  return module;
}

// An INPUT of an Operator file: a `file` or `stdin` stage that also has the resources.
absl::StatusOr<Module> ReplayModule(StageSpec stage, const ModuleDefaults& defaults) {
  ASSIGN_OR_RETURN(std::vector<Selection> selections,
                   ReadSelections(*stage.config.Find("resources")));
  stage.module = stage.config.Find("path") == nullptr ? "stdin" : "file";
  ASSIGN_OR_RETURN(Module files, FileModules(defaults).MakeSource(stage, Carries::kChanges));
  return Replaying(std::move(files), std::move(selections));
}

bool IsObjectKey(const std::vector<expr::Path>& key) {
  return std::ranges::is_permutation(key, ObjectKey(), [](const auto& a, const auto& b) {
    return a.IsPlain() && b.IsPlain() &&
           std::ranges::equal(a.LeadingNames(), b.LeadingNames(), {}, &Value::as_text,
                              &Value::as_text);
  });
}

absl::StatusOr<SinkOptions> ReadSinkOptions(const StageSpec& stage,
                                            const ModuleDefaults& defaults) {
  ASSIGN_OR_RETURN(const Settings settings, SettingsOf(stage, {"type", "resync"}));
  SinkOptions options{.stage = stage.name, .view = stage.inputs[0].text, .defaults = defaults};
  ASSIGN_OR_RETURN(options.access, ReadAccess(stage, settings));
  const Located* resources = settings.Find("resources");
  if (resources == nullptr || resources->AsItems().size() != 1)
    return settings.Refuse("a kubernetes sink writes one resource, as in `resources: configmaps`");
  ASSIGN_OR_RETURN(const Selection target,
                   Selection::Parse(resources->AsItems()[0], {"kind", "apiGroup", "version"}));
  options.resource = target.resource;
  std::string type;
  RETURN_IF_ERROR(settings.ReadChoice("type", {"Updater", "Patcher"}, type));
  options.patches = type == "Patcher";
  if (const Located* resync = settings.Find("resync")) {
    ASSIGN_OR_RETURN(options.resync, ParsePeriod(*resync));
  }
  return options;
}

absl::StatusOr<Module> SinkModule(const StageSpec& stage, const ModuleDefaults& defaults) {
  ASSIGN_OR_RETURN(const SinkOptions options, ReadSinkOptions(stage, defaults));
  const Located& input = stage.inputs[0];
  Module module;
  module.check_inputs = [input](const SinkInputs& inputs) {
    if (inputs.carries == std::vector{Carries::kDeltas} && !IsChannel(input.text))
      return absl::OkStatus();
    return input.Refuse("a kubernetes sink takes one view or table");
  };
  module.sink = [input, options](
                    const SinkInputs& inputs,
                    dbsp::Workers& /*workers*/) -> absl::StatusOr<std::unique_ptr<Sink>> {
    if (!IsObjectKey(inputs.key)) {
      return input.Refuse("each document is one object, so ", Quote(input.text),
                          " needs `key: [$.metadata.namespace, $.metadata.name]`");
    }
    return options.defaults.dry_run ? NewDryRunSink(options) : OpenSink(options);
  };
  return module;
}

}  // namespace

absl::StatusOr<Module> MakeModule(const StageSpec& stage, const ModuleDefaults& defaults) {
  if (stage.is_argument) return ReplayModule(stage, defaults);
  return IsSource(stage) ? SourceModule(stage, defaults) : SinkModule(stage, defaults);
}

}  // namespace freshet::kubernetes
