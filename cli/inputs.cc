#include "cli/inputs.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "expr/json/writer.h"
#include "expr/syntax.h"
#include "pipeline/spec/operator/operator_file.h"

namespace freshet::cli {
namespace {

absl::Status AddStageOf(const std::string& written, const Arguments& arguments, Spec& spec) {
  const InputArgument input(written);
  const std::string format = input.FormatUnder(arguments.format);
  return input.AddTo(spec, input.Stage("", format, arguments), format);
}

// Sources that filter one kind in different ways have a table each.
void FeedOtherTablesOfKind(const std::string& kind, const Located& resources,
                           const StageSpec& stage, Spec& spec) {
  for (const Located& resource : resources.items) {
    const std::string& table = resource.Find("as")->text;
    if (resource.Find("kind")->text != kind || table == kind) continue;
    std::ranges::find(spec.tables, table, &TableSpec::name)
        ->inputs.push_back(Located::From(Value::Text(stage.name), stage.place));
  }
}

// An Operator's inputs stand in for its cluster, and are filtered as its sources would be. A
// predicate remembers objects within one stage, so files that follow each other share one.
absl::Status AddStagesInPlaceOfCluster(Arguments arguments, const Located& resources, Spec& spec) {
  if (arguments.format.empty()) arguments.format = "k8s";
  Located* paths = nullptr;  // Of the last stage, if it can take more.
  for (const std::string& written : arguments.inputs) {
    const InputArgument input(written);
    const bool can_share = !input.table && input.path != "-";
    if (can_share && paths != nullptr) {
      paths->items.push_back(Located::From(Value::Text(input.path), {input.path}));
      continue;
    }
    RETURN_IF_ERROR(AddStageOf(written, arguments, spec));
    StageSpec& stage =
        spec.stages[std::ranges::count(spec.stages, true, &StageSpec::is_argument) - 1];
    stage.module = "kubernetes";
    if (input.table) FeedOtherTablesOfKind(*input.table, resources, stage, spec);
    stage.config.At(Located::From(Value::Text("resources"), stage.place)) = resources;
    if (can_share) Configure(stage, "path", Value::List({Value::Text(input.path)}));
    paths = can_share ? &stage.config.At(Located::From(Value::Text("path"), {})) : nullptr;
  }
  return absl::OkStatus();
}

absl::Status CheckIsUsed(const std::string& flag, const Spec& spec) {
  const auto has_it = [&](const StageSpec& stage) {
    return stage.is_argument && stage.config.Find(flag) != nullptr;
  };
  if (std::ranges::any_of(spec.stages, has_it)) return absl::OkStatus();
  return Invalid("--", flag,
                 " applies to no INPUT here; a spec's sources have their settings in their config");
}

}  // namespace

StageSpec InputArgument::Stage(const std::string& name, const std::string& format,
                               const Arguments& arguments) const {
  StageSpec stage = ArgumentStage(name, path == "-" ? "stdin" : "file", path);
  stage.undivided = table.has_value();
  if (path != "-") Configure(stage, "path", Value::Text(path));
  Configure(stage, "format", Value::Text(format));
  if (arguments.follow) Configure(stage, "follow", Value::Bool(true));
  std::vector<std::string> settings = Format::SettingsOf(format);
  settings.emplace_back("encoding");
  for (const auto& [key, texts] : arguments.settings) {
    if (texts.empty() || std::ranges::count(settings, key) == 0) continue;
    std::vector<Value> values;
    std::ranges::transform(texts, std::back_inserter(values), Value::Text);
    Configure(stage, key, values.size() == 1 ? values[0] : Value::List(values));
  }
  return stage;
}

absl::Status AddTablesOfInputs(const Arguments& arguments, Spec& spec) {
  const auto table_named = [&](const std::string& name) -> absl::StatusOr<TableSpec*> {
    if (const auto known = std::ranges::find(spec.tables, name, &TableSpec::name);
        known != spec.tables.end())
      return &*known;
    RETURN_IF_ERROR(CheckNewName(name, NameIndex(spec.ViewNames())));
    return &spec.tables.emplace_back(name);
  };
  for (const std::string& written : arguments.inputs) {
    if (const InputArgument input(written); input.table)
      RETURN_IF_ERROR(table_named(*input.table).status());
  }
  for (const std::string& key : arguments.keys) {
    const size_t equals = key.find('=');
    if (equals == key.npos)
      return Invalid("--key ", key, ": write TABLE=FIELD, or TABLE=FIELD,FIELD");
    ASSIGN_OR_RETURN(TableSpec * table, table_named(key.substr(0, equals)));
    if (!table->key.empty()) return Invalid("--key ", key, ": the table has a key already");
    if (table->append_only) return Invalid("--key ", key, ": an append_only table has no key");
    for (const absl::string_view part : absl::StrSplit(key.substr(equals + 1), ',')) {
      ASSIGN_OR_RETURN(
          const expr::Path field,
          expr::ParseKeyPart(Located::From(Value::Text({part.data(), part.size()}), {"--key", 1})));
      table->key.push_back(table->Resolve(field));
    }
  }
  return absl::OkStatus();
}

absl::Status AddStagesOfInputs(const Arguments& arguments, Spec& spec) {
  if (!arguments.inputs.empty()) {
    if (const std::optional<Located> resources = kubernetes::TakeOffline(spec, arguments.dry_run))
      return AddStagesInPlaceOfCluster(arguments, *resources, spec);
  }
  for (const std::string& written : arguments.inputs)
    RETURN_IF_ERROR(AddStageOf(written, arguments, spec));
  if (!spec.tables.empty() && std::ranges::none_of(spec.stages, IsSource))
    return AddStageOf("-", arguments, spec);
  return absl::OkStatus();
}

absl::Status CheckInputFlags(const Arguments& arguments, const Spec& spec) {
  for (const auto& [key, texts] : arguments.settings) {
    if (!texts.empty()) RETURN_IF_ERROR(CheckIsUsed(key, spec));
  }
  return arguments.format.empty() ? absl::OkStatus() : CheckIsUsed("format", spec);
}

}  // namespace freshet::cli
