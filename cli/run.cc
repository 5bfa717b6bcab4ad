#include <unistd.h>

#include <algorithm>

#include "cli/inputs.h"
#include "cli/job.h"
#include "connectors/file/line_sink.h"
#include "pipeline/durable/archive.h"

namespace freshet::cli {
namespace {

absl::Status CheckOutput(const Arguments& arguments, const std::vector<std::string>& views) {
  const std::string& output = arguments.output;
  if (const auto channel = std::ranges::find_if(views, IsChannel);
      channel != views.end() && (output == "snapshot" || output == "zset"))
    return Invalid("--view ", *channel, " does not go with --output ", output);
  if (!arguments.state.empty() && output == "zset")
    return Invalid("--state does not go with --output zset");
  if (arguments.marks && (output == "snapshot" || output == "csv"))
    return Invalid("--marks does not go with --output ", output);
  if (output == "snapshot" && views.empty())
    return Invalid("--output snapshot prints a view, and the spec has none; add one under `views`");
  if (output == "snapshot" && views.size() != 1)
    return Invalid("--output snapshot prints one view; name it with --view");
  return absl::OkStatus();
}

StageSpec OutputStage(const Arguments& arguments, const std::vector<std::string>& views) {
  StageSpec stage = ArgumentStage("_output", "stdout", "--view");
  const bool of_deltas = arguments.output.empty() || arguments.output == "deltas";
  Configure(stage, "format", Value::Text(of_deltas ? "changes" : arguments.output));
  Configure(stage, "raw", Value::Bool(arguments.raw_csv));
  for (const std::string& view : views)
    stage.inputs.push_back(Located::From(Value::Text(view), stage.place));
  return stage;
}

}  // namespace

absl::StatusOr<ExitStatus> RunCommand(const Arguments& arguments, Console& console) {
  ASSIGN_OR_RETURN(Spec spec, LoadWithInputs(arguments));
  ASSIGN_OR_RETURN(const std::vector<std::string> named, ViewsNamed(arguments, spec));
  const bool is_durable = !arguments.state.empty();
  // Asking for a view or a kind of output is asking for it in place of the spec's sinks. But they
  // must not miss a step that is stored.
  const bool has_sinks = std::ranges::any_of(spec.stages, IsSink);
  const bool prints = !arguments.output.empty() || !std::ranges::all_of(named, IsChannel);
  const bool with_spec_sinks = has_sinks && (is_durable || !prints);
  const std::vector<std::string> views =
      named.empty() && (prints || !has_sinks) ? spec.ViewNames() : named;
  RETURN_IF_ERROR(CheckOutput(arguments, views));
  const bool snapshot = arguments.output == "snapshot";
  if (!views.empty() && !snapshot) spec.stages.push_back(OutputStage(arguments, views));

  ASSIGN_OR_RETURN(Job job, Job::Start(std::move(spec), arguments,
                                       {.views = snapshot ? views : named,
                                        .durable = is_durable,
                                        .readable = snapshot,
                                        .with_zsets = arguments.output == "zset"},
                                       console, with_spec_sinks));
  if (is_durable) {
    ASSIGN_OR_RETURN(auto archive,
                     durable::Archive::Open(arguments.state, durable::Access::kCreate));
    RETURN_IF_ERROR(job.KeepStateIn(std::move(archive)));
  }
  ASSIGN_OR_RETURN(const RunSummary summary, job.Run(console));
  if (snapshot) {
    ASSIGN_OR_RETURN(const dbsp::ZSet content, job.engine().Read(views[0]));
    RETURN_IF_ERROR(LineSink(Descriptor::CopyOf(STDOUT_FILENO), {}).WriteDocuments(content));
  }
  return Conclude(summary, job.engine().held_error_count(), console);
}

}  // namespace freshet::cli
