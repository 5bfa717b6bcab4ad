#include "connectors/file/file_modules.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "connectors/file/bytes.h"
#include "connectors/file/csv_sink.h"
#include "connectors/file/debezium_sink.h"
#include "connectors/file/file_source.h"

namespace freshet {
namespace {

namespace fs = std::filesystem;

std::string Resolved(const fs::path& path) {
  std::error_code unused;
  return fs::weakly_canonical(fs::absolute(path, unused), unused);
}

// The format decides which other settings there are, so it is read first.
absl::StatusOr<std::string> FormatOf(const StageSpec& stage,
                                     const std::vector<std::string>& choices, std::string format,
                                     bool by_name) {
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(stage));
  if (const Located* path = settings.Find("path");
      path != nullptr && by_name && settings.Find("format") == nullptr) {
    const size_t of_csv = std::ranges::count_if(path->AsItems(), IsCsvName, &Located::text);
    if (of_csv > 0 && of_csv < path->AsItems().size())
      return path->Refuse(
          "a stage has one format, and only some of these are CSV; give each kind a stage");
    if (of_csv > 0) format = "csv";
  }
  RETURN_IF_ERROR(settings.ReadChoice("format", choices, format));
  return format;
}

struct SinkChoices {
  std::string path;  // Empty for stdout.
  std::string format;
  bool marks = false;
  CsvSink::Options csv;

  absl::Status Check(const StageSpec& stage, const SinkInputs& inputs) const {
    const auto refuse = [&](std::string_view rule) {
      return stage.is_argument
                 ? Invalid("--output ", format, " ", rule, "; name it with --view")
                 : Invalid(stage.place.ToString(), ": the format ", format, " ", rule);
    };
    const auto is_deltas = [](Carries carries) { return carries == Carries::kDeltas; };
    if (format == "debezium" && !std::ranges::all_of(inputs.carries, is_deltas))
      return refuse("is for the deltas of tables and views");
    if (format != "csv") return absl::OkStatus();
    if (inputs.carries.size() != 1) return refuse("has one header, so it takes one view");
    const Carries only = inputs.carries[0];
    if (only == Carries::kDocuments || only == Carries::kRows || is_deltas(only))
      return absl::OkStatus();
    return refuse("takes a table, a view, or a stage that gives json or csv documents");
  }

  absl::StatusOr<std::unique_ptr<Sink>> Open(const SinkInputs& inputs,
                                             dbsp::Workers& workers) const {
    constexpr mode_t kForAll = 0666;
    std::error_code unused;
    const bool resumes = inputs.resumes && !path.empty() && !path.starts_with("/dev/") &&
                         (fs::is_regular_file(path, unused) || !fs::exists(path, unused));
    const int how = (resumes ? O_RDWR : O_WRONLY | O_TRUNC) | O_CREAT | O_CLOEXEC;
    Descriptor output = path.empty() ? Descriptor::CopyOf(STDOUT_FILENO)
                                     : Descriptor(open(path.c_str(), how, kForAll));
    if (output.number() < 0) return SystemError(path.empty() ? "stdout" : path);
    std::unique_ptr<LineSink> sink = SinkOn(std::move(output), inputs, workers);
    if (resumes) sink->OwnFile(path, format.empty() ? "changes" : format);
    return sink;
  }

  std::unique_ptr<LineSink> SinkOn(Descriptor output, const SinkInputs& inputs,
                                   dbsp::Workers& workers) const {
    if (format == "debezium") return std::make_unique<DebeziumSink>(std::move(output), marks);
    if (format == "csv") {
      return std::make_unique<CsvSink>(
          std::move(output), CsvSink::Options{csv.columns.empty() ? inputs.columns : csv.columns,
                                              inputs.carries[0] == Carries::kDeltas, csv.guarded});
    }
    return std::make_unique<LineSink>(
        std::move(output), LineSink::Options{format == "zset", format == "changes", marks},
        &workers);
  }
};

}  // namespace

absl::StatusOr<std::vector<std::string>> FileModules::PatternsOf(const StageSpec& stage,
                                                                 const Settings& settings) {
  std::vector<std::string> patterns;
  if (stage.module == "stdin") {
    for (const Written& sink : written_) {
      if (std::error_code unused; fs::equivalent("/dev/stdin", sink.path, unused))
        return Invalid("stage ", Quote(sink.stage), " would overwrite ", sink.path,
                       ", which is standard input");
    }
    if (!std::exchange(reads_stdin_, true)) return patterns;
    return Invalid(stage.place.ToString(),
                   ": stdin is read twice; one stage can feed any number of others");
  }
  RETURN_IF_ERROR(settings.Read("path", patterns));
  if (patterns.empty()) return RefuseStage(stage, "needs a path in its config");
  for (std::string& pattern : patterns) {
    const fs::path path = fs::path(stage.folder) / pattern;
    std::error_code unused;
    const bool exists = fs::exists(path, unused);
    for (const Written& sink : written_) {
      if (fs::equivalent(path, sink.path, unused) ||
          (!exists &&
           fnmatch(Resolved(path).c_str(), sink.path.c_str(), FNM_PATHNAME | FNM_PERIOD) == 0))
        return settings.Find("path")->Refuse("stage ", Quote(sink.stage),
                                             " would overwrite the input ", sink.path);
    }
    pattern = exists ? LiteralPattern(path)
                     : std::string(fs::path(LiteralPattern(stage.folder)) / pattern);
  }
  return patterns;
}

absl::StatusOr<Module> FileModules::MakeSource(const StageSpec& stage, Carries wanted) {
  FileSourceOptions options{.format = defaults_.format, .follow = defaults_.follow};
  ASSIGN_OR_RETURN(options.format.name,
                   FormatOf(stage, Format::Names(), wanted == Carries::kChanges ? "changes" : "",
                            wanted != Carries::kBytes));
  std::vector<std::string> known = Format::SettingsOf(options.format.name);
  known.insert(known.end(), {"format", "encoding", "max-size"});
  if (stage.module == "file") known.insert(known.end(), {"path", "follow"});
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(stage, known));
  RETURN_IF_ERROR(options.format.Read(settings));
  RETURN_IF_ERROR(ReadSizeLimit(stage, settings, options.format.max_size));
  RETURN_IF_ERROR(settings.Read("follow", options.follow));
  RETURN_IF_ERROR(ReadEncoding(settings, options.encoding));
  ASSIGN_OR_RETURN(options.patterns, PatternsOf(stage, settings));
  Module module = options.format.Decoding();
  module.source = [options](const Targets& all) { return OpenFileSource(options, all); };
  return module;
}

absl::StatusOr<std::string> FileModules::SinkPathOf(const StageSpec& stage,
                                                    const Settings& settings) {
  std::string path;
  if (stage.module == "stdout") return path;
  RETURN_IF_ERROR(settings.Read("path", path));
  if (path.empty()) return RefuseStage(stage, "needs a path in its config");
  const Located& written = *settings.Find("path");
  if (UnpackedName(path) != path) return written.Refuse("a sink does not pack what it writes");
  if (path.ends_with(".tsv")) return written.Refuse("a sink writes CSV with commas; name it .csv");
  path = fs::path(stage.folder) / path;
  std::error_code unused;
  if (fs::equivalent(path, stage.place.file, unused))
    return written.Refuse("the sink would overwrite this file");
  if (fs::exists(path, unused) && !fs::is_regular_file(path, unused)) return path;
  RETURN_IF_ERROR(Reserve(stage, path, /*is_database=*/false));
  return path;
}

absl::Status FileModules::Reserve(const StageSpec& stage, const std::string& path,
                                  bool is_database) {
  const auto other = std::ranges::find(written_, Resolved(path), &Written::path);
  if (other == written_.end()) {
    written_.push_back({Resolved(path), stage.name, is_database});
  } else if (!is_database || !other->is_database) {
    return stage.config.Find("path")->Refuse(
        "stage ", Quote(other->stage), " writes this file too",
        is_database || other->is_database ? "" : "; one sink can have several inputs");
  }
  return absl::OkStatus();
}

absl::StatusOr<Module> FileModules::MakeSink(const StageSpec& stage) {
  SinkChoices choices{.marks = defaults_.marks};
  std::vector<std::string> formats = {"changes", "debezium", "csv"};
  if (stage.is_argument) formats.emplace_back("zset");
  ASSIGN_OR_RETURN(choices.format, FormatOf(stage, formats, "", true));
  std::vector<std::string> known = {"format", "marks"};
  if (choices.format == "csv") known = {"format", "columns", "raw"};
  if (stage.module == "file") known.emplace_back("path");
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(stage, known));
  bool raw = false;
  RETURN_IF_ERROR(settings.Read("raw", raw));
  choices.csv.guarded = !raw;
  RETURN_IF_ERROR(settings.Read("columns", choices.csv.columns));
  RETURN_IF_ERROR(settings.Read("marks", choices.marks));
  ASSIGN_OR_RETURN(choices.path, SinkPathOf(stage, settings));
  return Module{
      .sink = [choices](const SinkInputs& inputs,
                        dbsp::Workers& workers) { return choices.Open(inputs, workers); },
      .check_inputs = [choices,
                       stage](const SinkInputs& inputs) { return choices.Check(stage, inputs); }};
}

}  // namespace freshet
