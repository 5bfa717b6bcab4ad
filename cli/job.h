// What the commands share: an engine and its stages from a spec, and a run.
#pragma once

#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/plugin_host.h"
#include "connectors/modules.h"
#include "pipeline/stages/stage_graph.h"

namespace freshet::durable {
class Archive;
}  // namespace freshet::durable

namespace freshet::cli {

class Job {
 public:
  // Checks the stages, and prints the warnings. Opens nothing. `options` holds what is particular
  // to the command.
  static absl::StatusOr<Job> Start(Spec spec, const Arguments& arguments, EngineOptions options,
                                   Console& console, bool with_spec_sinks = false);
  // Other stages for the same engine. `spec` has its tables.
  absl::StatusOr<Job> WithStagesOf(const Spec& spec) const;

  // Later runs go on from this state, and add to it. The engine must be durable.
  absl::Status KeepStateIn(std::shared_ptr<durable::Archive> archive);
  // Until the inputs end, or SIGINT or SIGTERM arrives. `sink` also gets every step.
  absl::StatusOr<RunSummary> Run(Console& console, Sink* sink = nullptr,
                                 bool whole_documents = false);
  // Until a signal arrives, with the errands of this desk.
  absl::StatusOr<RunSummary> Serve(Console& console, Outlet outlet, Desk& desk);

  // It lasts until the process ends, since freeing millions of documents one by one takes time.
  Engine& engine() const { return *engine_; }
  PluginHost& host() const { return *host_; }
  int64_t ChangesTo(const std::string& table) const;  // In this run so far, or in the last.
  std::string Explain(PlanFormat format, bool analyze) const;

 private:
  Job(Arguments arguments, std::shared_ptr<PluginHost> host, Engine& engine, StageGraph stages)
      : arguments_(std::move(arguments)),
        host_(std::move(host)),
        engine_(&engine),
        stages_(std::move(stages)) {}

  absl::StatusOr<RunSummary> Run(Console& console, std::optional<Outlet> outlet,
                                 RunOptions options);

  Arguments arguments_;
  std::shared_ptr<PluginHost> host_;
  Engine* engine_;
  StageGraph stages_;
  std::shared_ptr<durable::Archive> archive_;
  const Network* running_ = nullptr;
  std::map<std::string, Tally> tallies_;  // Of the last run.
};

absl::StatusOr<Spec> LoadIfNamed(const Arguments& arguments);  // Or an empty one.
// The spec, with the inputs among its stages.
absl::StatusOr<Spec> LoadWithInputs(const Arguments& arguments);
Format LimitsOf(const Arguments& arguments);  // With no name.
ModuleMaker ModulesUnder(const Arguments& arguments, Plugins& plugins);
// Those of --view. A composite's name stands for its output.
absl::StatusOr<std::vector<std::string>> ViewsNamed(const Arguments& arguments, const Spec& spec);

}  // namespace freshet::cli
