#include <unistd.h>

#include "cli/answers.h"
#include "cli/job.h"
#include "connectors/file/line_sink.h"

namespace freshet::cli {
namespace {

absl::StatusOr<ExitStatus> ExplainPlan(const Arguments& arguments, Console& console) {
  // Where no input is read, --format can only mean the plan's.
  const std::string& name =
      arguments.output.empty() && !arguments.analyze ? arguments.format : arguments.output;
  PlanFormat format = PlanFormat::kText;
  if (name == "dot") format = PlanFormat::kDot;
  if (name == "json") format = PlanFormat::kJson;

  ASSIGN_OR_RETURN(
      const std::unique_ptr<Engine> engine,
      StartEngine(arguments, {.readable = false, .timed = arguments.analyze}, console));
  RunSummary summary;
  if (arguments.analyze) {
    LineSink silent(STDOUT_FILENO, {.deltas = false});
    ASSIGN_OR_RETURN(summary, RunInputs(arguments, *engine, silent, console));
  }
  RETURN_IF_ERROR(PrintText(engine->Explain(format, arguments.analyze)));
  return Conclude(summary, engine->held_error_count(), console);
}

}  // namespace

ExitStatus ExplainCommand(const Arguments& arguments) {
  Console console;
  return ExitStatusOf(ExplainPlan(arguments, console), console);
}

}  // namespace freshet::cli
