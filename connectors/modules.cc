#include "connectors/modules.h"

#include <algorithm>
#include <map>

#include "connectors/file/bytes.h"
#include "connectors/file/file_modules.h"
#include "connectors/kafka/module.h"
#include "connectors/kubernetes/module.h"
#include "connectors/postgres/module.h"
#include "connectors/sqlite/module.h"

namespace freshet {
namespace {

// State: the unfinished last line of each stream.
class LineParser final : public Transform {
 public:
  explicit LineParser(SizeLimit limit) : limit_(std::move(limit)) {}

  void Apply(Batch& batch) override {
    LineSplitter& splitter = streams_.try_emplace(batch.stream, limit_).first->second;
    std::vector<Record> reports;
    for (Record& record : batch.records) {
      if (record.kind != Record::kRaw) {
        reports.push_back(std::move(record));
        continue;
      }
      splitter.Filled(record.raw.copy(splitter.Room(record.raw.size()).data(), record.raw.size()));
    }
    if (batch.ends_stream) splitter.End();
    batch.records.clear();
    splitter.Cut(batch).IgnoreError();  // Any bytes are lines.
    std::ranges::move(reports, std::back_inserter(batch.records));
    if (batch.ends_stream) streams_.erase(batch.stream);
  }

 private:
  SizeLimit limit_;
  std::map<uint64_t, LineSplitter> streams_;
};

absl::StatusOr<Module> ParseLinesModule(const StageSpec& stage, SizeLimit limit) {
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(stage, {"max-size"}));
  RETURN_IF_ERROR(ReadSizeLimit(stage, settings, limit));
  return Module{.takes = Carries::kBytes,
                .gives = Carries::kLines,
                .fusible = true,
                .keeps_state = true,
                .transform = [limit](const Targets& /*none*/) {
                  return std::make_unique<LineParser>(limit);
                }};
}

absl::StatusOr<Module> ParseJsonModule(const StageSpec& stage, const Format& limits) {
  ASSIGN_OR_RETURN(const Format format, ReadJsonFormat(stage, limits, {}));
  Module module = format.Decoding();
  module.takes = Carries::kLines;
  module.fusible = true;
  return module;
}

absl::StatusOr<Module> MakeModule(const StageSpec& stage, Carries wanted, const Format& limits,
                                  FileModules& files,
                                  const std::map<std::string, ModuleMaker>& more) {
  if (more.contains(stage.module)) {
    ASSIGN_OR_RETURN(Module module, more.at(stage.module)(stage, wanted));
    if (!module.database_file.empty())
      RETURN_IF_ERROR(files.Reserve(stage, module.database_file, /*is_database=*/true));
    return module;
  }
  std::vector<std::string> names = {"stdin",      "stdout", "file", "parse-lines",
                                    "parse-json", "table",  "view"};
  for (const auto& each : more) names.push_back(each.first);
  if (std::ranges::count(names, stage.module) == 0)
    return Invalid(stage.place.ToString(), ": ", UnknownName("module", stage.module, names));
  if (stage.module == "stdin" && !stage.inputs.empty())
    return stage.inputs[0].Refuse("stdin is a source, and takes no inputs");
  if (IsSource(stage) && (stage.module == "stdin" || stage.module == "file"))
    return files.MakeSource(stage, wanted);
  if (stage.inputs.empty()) return RefuseStage(stage, "(", stage.module, ") needs inputs");
  if (IsSink(stage)) return files.MakeSink(stage);
  return stage.module == "parse-lines" ? ParseLinesModule(stage, limits.max_size)
                                       : ParseJsonModule(stage, limits);
}

}  // namespace

ModuleMaker BuiltInModules(const ModuleDefaults& defaults,
                           std::map<std::string, ModuleMaker> more) {
  const auto add = [&](const char* name, auto make) {
    more[name] = [make, defaults](const StageSpec& stage, Carries /*wanted*/) {
      return make(stage, defaults);
    };
  };
  add("kafka", kafka::MakeModule);
  add("kubernetes", kubernetes::MakeModule);
  add("postgres", postgres::MakeModule);
  add("sqlite", sqlite::MakeModule);
  return [limits = defaults.format, files = std::make_shared<FileModules>(defaults),
          more = std::move(more)](const StageSpec& stage, Carries wanted) {
    return MakeModule(stage, wanted, limits, *files, more);
  };
}

absl::StatusOr<Format> ReadJsonFormat(const StageSpec& stage, Format limits,
                                      const std::vector<std::string>& known) {
  Format format = std::move(limits);
  std::vector<std::string> formats = Format::Names();
  std::erase(formats, "csv");
  format.name = "json";
  ASSIGN_OR_RETURN(Settings settings, Settings::Of(stage));
  RETURN_IF_ERROR(settings.ReadChoice("format", formats, format.name));
  std::vector<std::string> all = Format::SettingsOf(format.name);
  all.emplace_back("format");
  all.insert(all.end(), known.begin(), known.end());
  ASSIGN_OR_RETURN(settings, Settings::Of(stage, all));
  RETURN_IF_ERROR(format.Read(settings));
  return format;
}

absl::Status ReadEncoding(const Settings& settings, std::string& encoding) {
  RETURN_IF_ERROR(settings.Read("encoding", encoding));
  if (encoding.empty() || IsKnownEncoding(encoding)) return absl::OkStatus();
  return settings.Find("encoding")
      ->Refuse("unknown encoding ", Quote(encoding), "; `iconv --list` names them all");
}

absl::Status ReadSizeLimit(const StageSpec& stage, const Settings& settings, SizeLimit& limit) {
  if (!stage.is_argument) limit.setting = "the stage's max-size";
  return settings.ReadSize("max-size", limit.bytes);
}

}  // namespace freshet
