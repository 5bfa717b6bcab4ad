#include "cli/sampler.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <filesystem>

#include "cli/job.h"
#include "connectors/file/bytes.h"
#include "connectors/postgres/survey.h"
#include "pipeline/spec/secrets.h"
#include "plugins/library/library_plugin.h"
#include "plugins/stages/modules.h"

namespace freshet::cli {
namespace {

std::string FormatOfRecord(const Value& record) {
  const auto has = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::all_of(names,
                               [&](std::string_view name) { return record.Find(name) != nullptr; });
  };
  if (has({"schema", "payload"}) || has({"op", "source"}) || has({"status", "id", "event_count"}))
    return "debezium";
  const Value& op = FieldOf(record, "op");
  if (has({"op", "doc"}) || has({"op", "table"}) ||
      (op.is_text() && (op.as_text() == "begin" || op.as_text() == "clock")))
    return "changes";
  if (has({"isDdl", "type"})) return "canal";
  if (has({"database", "type"}) && (has({"data"}) || has({"sql"}))) return "maxwell";
  const Value& action = FieldOf(record, "action");
  if (FieldOf(record, "change").is_list() ||
      (action.is_text() && (action.as_text() == "B" || has({"schema", "table"}))))
    return "wal2json";
  return has({"type", "object"}) || has({"kind", "apiVersion"}) ? "k8s" : "json";
}

class Sampler {
 public:
  Sampler(const InputArgument& input, const Arguments& arguments, Plugins& plugins,
          Console& console)
      : input_(input), arguments_(arguments), plugins_(plugins), console_(console) {}

  absl::StatusOr<InputSample> Read() {
    const bool is_named = input_.data_source != nullptr || !arguments_.format.empty() ||
                          input_.FormatUnder(arguments_.format) == "csv";
    // All formats but CSV are cut into records alike, so the source can be opened first.
    ASSIGN_OR_RETURN(const Module module,
                     Choose(is_named ? input_.FormatUnder(arguments_.format) : "json"));
    ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, module.source({}));
    const auto deadline =
        std::chrono::steady_clock::now() + std::chrono::seconds(arguments_.sample_seconds);
    for (bool is_settled = is_named;
         !sample_.is_whole && !IsFull() && std::chrono::steady_clock::now() < deadline;) {
      Batch batch;
      ASSIGN_OR_RETURN(const Source::State state, source->Read(batch));
      for (const Record& record : batch.records) {
        if (is_settled || record.kind != Record::kRaw) continue;
        const absl::StatusOr<Value> first = ParseJson(record.raw);
        is_settled = first.ok() && first->is_object();
        if (is_settled) RETURN_IF_ERROR(Choose(FormatOfRecord(*first)).status());
      }
      sample_.is_whole = Take(batch) && state == Source::State::kEnded;
      if (state == Source::State::kIdle) WaitForAny({source->descriptor()});
    }
    return std::move(sample_);
  }

 private:
  bool IsFull() const { return records_ >= arguments_.sample_rows; }

  absl::StatusOr<Module> Choose(const std::string& format) {
    sample_.format = format;
    sample_.stage = input_.Stage("_input", format, arguments_);
    ASSIGN_OR_RETURN(Module module,
                     input_.data_source != nullptr
                         ? ChooseDataSource()
                         : ModulesUnder(arguments_, plugins_)(sample_.stage, Carries::kChanges));
    sample_.of_changes = module.gives == Carries::kChanges;
    sample_.key = module.key;
    decoder_ = module.transform({});
    return module;
  }

  absl::StatusOr<Module> ChooseDataSource() {
    const std::string& plugin = input_.data_source->name();
    sample_.format = "data source";
    sample_.stage = input_.Stage("_input", "csv", arguments_);
    Located& config = sample_.stage.config;
    const auto format =
        std::ranges::find(config.keys, "format", &Located::text) - config.keys.begin();
    config.keys[format] = Located::From(Value::Text("plugin"), {});
    config.items[format] = Located::From(Value::Text(plugin), {});
    sample_.stage.module = kPluginModule;
    sample_.stage.place = {Cat(plugin, ":", input_.path)};
    return DataSourceModule(sample_.stage, *input_.data_source, {});
  }

  // Whether there was room for all of it.
  bool Take(Batch& batch) {
    constexpr int kMostMentions = 5;
    decoder_->Apply(batch);
    bool had_room = true;
    for (const Record& record : batch.records) {
      had_room = !IsFull() || record.kind == Record::kNothing;
      if (!had_room) break;
      const std::string problem =
          Cat(Place{batch.file, record.position.line}.ToString(), ": ", record.problem);
      if (record.kind == Record::kWarning) console_.OnWarning(problem);
      if (record.kind == Record::kUnreadable && ++sample_.unreadable <= kMostMentions)
        console_.Say(problem);
      if (record.kind == Record::kUnknownTable) TableOf(record).Add(record.change);
      if (record.is_data() || record.kind == Record::kUnreadable) ++records_;
    }
    return had_room;
  }

  TableSample& TableOf(const Record& record) {
    std::string name = input_.table.value_or(record.problem);
    if (name.empty()) name = std::filesystem::path(UnpackedName(input_.path)).stem();
    if (name.empty() || name == "-" || name.find_first_of("*?[") != name.npos) name = "input";
    auto& tables = sample_.tables;
    const auto known = std::ranges::find(tables, name, &std::pair<std::string, TableSample>::first);
    return (known == tables.end() ? tables.emplace_back(name, TableSample()) : *known).second;
  }

  const InputArgument& input_;
  const Arguments& arguments_;
  Plugins& plugins_;
  Console& console_;
  std::unique_ptr<Transform> decoder_;
  InputSample sample_;
  int64_t records_ = 0;
};

// The stage takes the password from the environment, so that it is never printed.
absl::StatusOr<InputSample> SampleDatabase(const std::string& url, int64_t most_rows) {
  const std::string shown = WithoutSecrets(Located::From(Value::Text(url), {})).text;
  InputSample sample{.stage = ArgumentStage("_input", "postgres", shown),
                     .format = "postgres",
                     .of_changes = true,
                     .is_whole = true};
  Configure(sample.stage, "url",
            Value::Text(absl::StrReplaceAll(shown, {{"***", "${PGPASSWORD}"}})));
  ASSIGN_OR_RETURN(const auto tables, postgres::Survey(url, most_rows));
  for (const auto& [name, key, rows] : tables) {
    sample.known_keys[name] = key;
    sample.is_whole &= std::ssize(rows) < most_rows;
    TableSample& table = sample.tables.emplace_back(name, TableSample()).second;
    for (const Value& row : rows) table.Add({.doc = row});
  }
  return sample;
}

}  // namespace

absl::StatusOr<std::vector<InputArgument>> ListInputs(const std::string& written,
                                                      Plugins& plugins) {
  InputArgument input(written);
  for (Plugin* plugin : plugins.all()) {
    if (plugin->kind() == PluginKind::kDataSource && input.path.starts_with(plugin->name() + ":"))
      input.data_source = plugin;
  }
  if (input.data_source == nullptr) return std::vector{input};
  ASSIGN_OR_RETURN(LibraryInstance * instance, LibraryInstance::Of(*input.data_source));
  const auto paths = instance->ResourcesAt(input.path.substr(input.data_source->name().size() + 1));
  RETURN_IF_ERROR(input.data_source->Signed(paths.status()));
  std::vector<InputArgument> inputs;
  for (const std::string& path : *paths) inputs.emplace_back(input).path = path;
  return inputs;
}

absl::StatusOr<InputSample> SampleInput(const InputArgument& input, const Arguments& arguments,
                                        Plugins& plugins, Console& console) {
  if (input.is_database()) return SampleDatabase(input.path, arguments.sample_rows);
  return Sampler(input, arguments, plugins, console).Read();
}

}  // namespace freshet::cli
