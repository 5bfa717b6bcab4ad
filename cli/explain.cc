#include "cli/answers.h"
#include "cli/job.h"
#include "cluster/job.h"

namespace freshet::cli {
namespace {

absl::StatusOr<ExitStatus> ExplainPlan(Arguments arguments, Console& console) {
  // Where there is no input, --format can only mean the plan's.
  if (arguments.output.empty() && !arguments.analyze && arguments.inputs.empty())
    arguments.output = std::exchange(arguments.format, "");
  PlanFormat format = PlanFormat::kText;
  if (arguments.output == "dot") format = PlanFormat::kDot;
  if (arguments.output == "json") format = PlanFormat::kJson;

  arguments.is_offline = !arguments.analyze;
  ASSIGN_OR_RETURN(Spec spec, LoadWithInputs(arguments));
  ASSIGN_OR_RETURN(const std::vector<std::string> views, ViewsNamed(arguments, spec));
  ASSIGN_OR_RETURN(
      Job job,
      Job::Start(std::move(spec), arguments,
                 {.views = views, .readable = false, .timed = arguments.analyze}, console));
  ASSIGN_OR_RETURN(const RunSummary summary, arguments.analyze ? job.Run(console) : RunSummary());
  RETURN_IF_ERROR(PrintText(job.Explain(format, arguments.analyze)));
  return Conclude(summary, job.engine().held_error_count(), console);
}

absl::StatusOr<ExitStatus> ExplainCut(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(const auto job, cluster::Job::Plan({.spec = arguments.spec,
                                                       .inputs = arguments.inputs,
                                                       .views = arguments.views,
                                                       .format = arguments.format}));
  for (const std::string& warning : job->warnings()) console.OnWarning(warning);
  RETURN_IF_ERROR(PrintText(job->Explain()));
  return kDone;
}

}  // namespace

absl::StatusOr<ExitStatus> ExplainCommand(const Arguments& arguments, Console& console) {
  return arguments.distributed ? ExplainCut(arguments, console) : ExplainPlan(arguments, console);
}

}  // namespace freshet::cli
