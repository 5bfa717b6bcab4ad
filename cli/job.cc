#include "cli/job.h"

#include <absl/strings/str_split.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "connectors/file/file_source.h"
#include "dbsp/workers.h"
#include "expr/json/writer.h"
#include "expr/syntax.h"

namespace freshet::cli {
namespace {

std::atomic<bool> stop_requested = false;

// The first signal asks for a clean end, and a second one kills.
void HandleSignals() {
  stop_requested = false;
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

absl::StatusOr<Format> FormatOf(const Arguments& arguments, const FileSourceOptions& input) {
  const std::string extension = std::filesystem::path(input.path).extension();
  if (extension == ".gz" || extension == ".zst") {
    return Invalid(input.path,
                   ": the file is packed; unpack it into a pipe, and give - as the input");
  }
  std::string name = arguments.format;
  if (name.empty() && (extension == ".csv" || extension == ".tsv")) name = "csv";
  if (name.empty()) return input.table ? Format::kJson : Format::kChanges;
  if (name == "changes" || name == "json") return name == "json" ? Format::kJson : Format::kChanges;
  return Invalid(input.path, ": unknown format ", Quote(name),
                 "; the formats are changes and json");
}

absl::StatusOr<FileSourceOptions> ParseInput(const std::string& written, const Arguments& arguments,
                                             const Engine& engine) {
  FileSourceOptions input{
      .path = written,
      .follow = arguments.follow,
      .max_record_size = arguments.max_record_size.value_or(kDefaultMaxRecordSize),
      .max_depth = arguments.max_depth.value_or(kDefaultMaxDepth)};
  if (const size_t equals = written.find('='); equals != written.npos) {
    const std::string table = written.substr(0, equals);
    input.table = engine.FindTable(table);
    if (input.table) {
      input.path = written.substr(equals + 1);
    } else if (std::error_code unused; !std::filesystem::exists(written, unused)) {
      return Invalid(written, ": ", UnknownName("table", table, engine.spec().TableNames()));
    }
  }
  ASSIGN_OR_RETURN(input.format, FormatOf(arguments, input));
  if (input.format == Format::kJson && !input.table) {
    if (engine.tables().size() != 1)
      return Invalid("say which table the documents are for: TABLE=", written);
    input.table = 0;
  }
  return input;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> StartEngine(const Arguments& arguments,
                                                    EngineOptions options, Console& console) {
  ASSIGN_OR_RETURN(Spec spec, Spec::Load(arguments.spec));
  return StartEngine(std::move(spec), arguments, std::move(options), console);
}

absl::StatusOr<std::unique_ptr<Engine>> StartEngine(Spec spec, const Arguments& arguments,
                                                    EngineOptions options, Console& console) {
  options.views = arguments.views;
  options.workers = arguments.workers.value_or(dbsp::AvailableCores());
  options.complete_changes = true;
  options.seed = arguments.seed ? *arguments.seed : std::random_device()();
  options.max_expansion = arguments.max_expansion.value_or(options.max_expansion);
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine,
                   Engine::Create(std::move(spec), std::move(options)));
  for (const std::string& warning : engine->warnings()) console.OnWarning(warning);
  return engine;
}

Engine& KeepUntilExit(std::unique_ptr<Engine> engine) {
  static Engine* volatile kept = nullptr;  // So that it is no leak.
  kept = engine.release();
  return *kept;
}

std::optional<std::string> TableOfInput(const std::string& input) {
  const size_t equals = input.find('=');
  if (std::error_code unused; equals == input.npos || std::filesystem::exists(input, unused))
    return std::nullopt;
  return input.substr(0, equals);
}

absl::Status AddTablesOfInputs(const Arguments& arguments, Spec& spec) {
  const auto table_named = [&](const std::string& name) -> absl::StatusOr<TableSpec*> {
    if (const auto known = std::ranges::find(spec.tables, name, &TableSpec::name);
        known != spec.tables.end())
      return &*known;
    RETURN_IF_ERROR(CheckNewName(name, spec.ViewNames()));
    return &spec.tables.emplace_back(name);
  };
  for (const std::string& input : arguments.inputs) {
    if (const std::optional<std::string> name = TableOfInput(input))
      RETURN_IF_ERROR(table_named(*name).status());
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
          table->key.emplace_back(),
          expr::ParseFieldOrPath(
              Located::From(Value::Text({part.data(), part.size()}), {"--key", 1}), "a key"));
    }
  }
  return absl::OkStatus();
}

bool WasInterrupted() { return stop_requested; }

absl::StatusOr<RunSummary> RunInputs(const Arguments& arguments, Engine& engine, Sink& sink,
                                     Console& console, bool whole_documents) {
  std::vector<std::unique_ptr<Source>> sources;
  for (const std::string& written :
       arguments.inputs.empty() ? std::vector<std::string>{"-"} : arguments.inputs) {
    ASSIGN_OR_RETURN(const FileSourceOptions input, ParseInput(written, arguments, engine));
    ASSIGN_OR_RETURN(sources.emplace_back(), OpenFileSource(input));
  }
  RunOptions options{.strict = arguments.strict,
                     .interleave = arguments.follow,
                     .whole_documents = whole_documents,
                     .stop = &stop_requested};
  options.batch = arguments.batch.value_or(options.batch);
  HandleSignals();
  absl::StatusOr<RunSummary> summary = Run(engine, sources, sink, console, options);
  console.EraseProgress();
  return summary;
}

ExitStatus Conclude(const RunSummary& summary, int64_t failing_documents, Console& console) {
  if (summary.rejected_records == 0 && failing_documents == 0) return kDone;
  console.Say(Cat("done, with ", Count(summary.rejected_records, "record"), " rejected and ",
                  Count(failing_documents, "document"), " still in error"));
  return kDoneWithErrors;
}

ExitStatus ExitStatusOf(const absl::StatusOr<ExitStatus>& outcome, Console& console) {
  if (outcome.ok()) return *outcome;
  if (absl::IsCancelled(outcome.status())) return kDone;
  console.Say(
      Cat(IsSpecError(outcome.status()) ? "spec error: " : "", MessageOf(outcome.status())));
  return absl::IsInvalidArgument(outcome.status()) ? kWrongUsage : kFailed;
}

}  // namespace freshet::cli
