#include <unistd.h>

#include "cli/job.h"
#include "connectors/file/line_sink.h"

namespace freshet::cli {
namespace {

absl::StatusOr<std::string> SnapshotView(const Arguments& arguments, const Engine& engine) {
  const std::vector<std::string> views =
      arguments.views.empty() ? engine.spec().ViewNames() : arguments.views;
  if (views.size() != 1) return Invalid("--output snapshot prints one view; name it with --view");
  return views[0];
}

absl::StatusOr<ExitStatus> Maintain(Arguments arguments, Console& console) {
  const bool snapshot = arguments.output == "snapshot";
  LineSink::Options lines{.zsets = arguments.output == "zset", .marks = arguments.marks};
  lines.errors = std::erase(arguments.views, "_errors") != 0;
  lines.deltas = !snapshot && !lines.zsets && !(lines.errors && arguments.views.empty());
  if (lines.errors && (snapshot || lines.zsets))
    return Invalid("--view _errors goes only with --output deltas");
  if (lines.marks && snapshot)
    return Invalid("--marks does not go with --output snapshot, which has no steps");

  ASSIGN_OR_RETURN(
      std::unique_ptr<Engine> engine,
      StartEngine(arguments, {.readable = snapshot, .with_zsets = lines.zsets}, console));
  ASSIGN_OR_RETURN(const std::string view,
                   snapshot ? SnapshotView(arguments, *engine) : std::string());
  LineSink sink(STDOUT_FILENO, lines, &engine->workers());
  ASSIGN_OR_RETURN(const RunSummary summary, RunInputs(arguments, *engine, sink, console));
  if (snapshot) {
    ASSIGN_OR_RETURN(const dbsp::ZSet content, engine->Read(view));
    RETURN_IF_ERROR(sink.WriteDocuments(content));
  }
  return Conclude(summary, KeepUntilExit(std::move(engine)).held_error_count(), console);
}

}  // namespace

ExitStatus RunCommand(const Arguments& arguments) {
  Console console;
  return ExitStatusOf(Maintain(arguments, console), console);
}

}  // namespace freshet::cli
