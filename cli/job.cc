#include "cli/job.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <random>

#include "cli/inputs.h"
#include "cli/signals.h"
#include "dbsp/workers.h"
#include "expr/json/writer.h"
#include "pipeline/durable/recovery.h"
#include "pipeline/durable/tables.h"
#include "plugins/stages/modules.h"

namespace freshet::cli {
namespace {

Engine& KeepUntilExit(std::unique_ptr<Engine> engine) {
  static Engine* volatile kept = nullptr;  // So that it is no leak.
  kept = engine.release();
  return *kept;
}

}  // namespace

absl::StatusOr<Job> Job::Start(Spec spec, const Arguments& arguments, EngineOptions options,
                               Console& console, bool with_spec_sinks) {
  std::erase_if(options.views, IsChannel);
  // With the spec's sinks, the views that are named come on top of those that the sinks read.
  const std::vector<std::string> named = options.views;
  if (with_spec_sinks) options.views.clear();
  options.workers = arguments.workers.value_or(dbsp::AvailableCores());
  options.complete_changes = !options.attachable;
  options.seed = arguments.seed ? *arguments.seed : std::random_device()();
  ASSIGN_OR_RETURN(options.clock,
                   ClockSource::Parse(arguments.clock.empty() ? "wall" : arguments.clock));
  options.max_expansion = arguments.max_expansion.value_or(options.max_expansion);
  options.recursion = {arguments.max_rounds.value_or(options.recursion.rounds),
                       arguments.max_recursive_rows.value_or(options.recursion.rows)};
  ASSIGN_OR_RETURN(std::shared_ptr<PluginHost> host, PluginHost::Of(spec, arguments));
  options.plugins = host->plugins();
  ASSIGN_OR_RETURN(StageGraph stages,
                   StageGraph::Check(spec, ModulesUnder(arguments, *options.plugins),
                                     {!arguments.no_fuse, with_spec_sinks}));
  if (!arguments.is_offline) RETURN_IF_ERROR(stages.AskSources(spec));
  RETURN_IF_ERROR(stages.Prepare(spec, options));
  if (with_spec_sinks && !options.views.empty())
    options.views.insert(options.views.end(), named.begin(), named.end());
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine,
                   Engine::Create(std::move(spec), std::move(options)));
  for (const std::string& warning : engine->warnings()) console.OnWarning(warning);
  for (const std::string& warning : stages.warnings()) console.OnWarning(warning);
  return Job(arguments, std::move(host), KeepUntilExit(std::move(engine)), std::move(stages));
}

absl::StatusOr<Job> Job::WithStagesOf(const Spec& spec) const {
  ASSIGN_OR_RETURN(StageGraph stages,
                   StageGraph::Check(spec, ModulesUnder(arguments_, engine_->plugins()), {}));
  return Job(arguments_, host_, *engine_, std::move(stages));
}

absl::Status Job::KeepStateIn(std::shared_ptr<durable::Archive> archive) {
  archive_ = std::move(archive);
  // The wall clock would take a replay far ahead, and its rows could not be had back.
  ASSIGN_OR_RETURN(const ClockSource stored, durable::StoredClockSource(*archive_));
  if (arguments_.clock.empty() && stored.kind != ClockSource::kWall) {
    return Invalid(archive_->path(), ": the last run had --clock '", stored.ToString(),
                   "'; give that again, or --clock wall to move on to the time of day");
  }
  return durable::CheckTables(*archive_, engine_->spec());
}

absl::StatusOr<RunSummary> Job::Run(Console& console, Sink* sink, bool whole_documents) {
  return Run(console, sink == nullptr ? std::nullopt : std::optional(Outlet::To(*sink)),
             {.whole_documents = whole_documents});
}

absl::StatusOr<RunSummary> Job::Serve(Console& console, Outlet outlet, Desk& desk) {
  return Run(console, std::move(outlet), {.desk = &desk});
}

absl::StatusOr<RunSummary> Job::Run(Console& console, std::optional<Outlet> outlet,
                                    RunOptions options) {
  RETURN_IF_ERROR(engine_->plugins().StartUsed());
  ASSIGN_OR_RETURN(Network network, stages_.Open(*engine_));
  if (outlet) network.outlets.push_back(*std::move(outlet));
  options.strict = arguments_.strict;
  options.stop = &InterruptFlag();
  options.batch = arguments_.batch.value_or(options.batch);
  options.ends_with_snapshots = !arguments_.stays_live;
  options.between_reads = [this] { host_->FollowSpec(); };
  HandleSignals();
  std::unique_ptr<Courier> courier;
  if (archive_ != nullptr) {
    ASSIGN_OR_RETURN(courier,
                     durable::Recover(*archive_, *engine_, network, console, options.strict));
  }
  options.courier = courier.get();
  running_ = &network;
  absl::StatusOr<RunSummary> summary = freshet::Run(*engine_, network, console, options);
  running_ = nullptr;
  console.EraseProgress();
  tallies_ = std::move(network.tallies);
  return summary;
}

int64_t Job::ChangesTo(const std::string& table) const {
  const std::map<std::string, Tally>& tallies = running_ != nullptr ? running_->tallies : tallies_;
  const auto tally = tallies.find(table);
  return tally == tallies.end() ? 0 : tally->second.in;
}

std::string Job::Explain(PlanFormat format, bool analyze) const {
  std::vector<StageNote> notes = stages_.Notes(engine_->spec());
  for (StageNote& note : notes) {
    const auto found = tallies_.find(note.name);
    if (found == tallies_.end()) continue;
    const Tally& tally = found->second;
    note.details.push_back(absl::StrFormat(
        "%d in, %d out, %s, %.1f ms", tally.in, tally.out, Count(tally.errors, "error"),
        std::chrono::duration<double, std::milli>(tally.time).count()));
  }
  return engine_->Explain(format, analyze, notes);
}

absl::StatusOr<Spec> LoadIfNamed(const Arguments& arguments) {
  return arguments.spec.empty() ? Spec() : Spec::Load(arguments.spec);
}

absl::StatusOr<Spec> LoadWithInputs(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Spec spec, Spec::Load(arguments.spec));
  RETURN_IF_ERROR(AddStagesOfInputs(arguments, spec));
  RETURN_IF_ERROR(CheckInputFlags(arguments, spec));
  return spec;
}

Format LimitsOf(const Arguments& arguments) {
  Format limits;
  limits.max_size.bytes = arguments.max_record_size.value_or(limits.max_size.bytes);
  limits.max_depth = arguments.max_depth.value_or(limits.max_depth);
  return limits;
}

ModuleMaker ModulesUnder(const Arguments& arguments, Plugins& plugins) {
  ModuleDefaults defaults{.follow = arguments.follow,
                          .marks = arguments.marks,
                          .dry_run = arguments.dry_run,
                          .stays_live = arguments.stays_live,
                          .notify = Announce,
                          .is_stopping = WasInterrupted};
  defaults.format = LimitsOf(arguments);
  return BuiltInModules(defaults, PluginModules(plugins, defaults));
}

absl::StatusOr<std::vector<std::string>> ViewsNamed(const Arguments& arguments, const Spec& spec) {
  std::vector<std::string> views;
  for (const std::string& name : arguments.views) {
    const std::string& view = spec.outputs.contains(name) ? spec.outputs.at(name) : name;
    if (!IsChannel(view) && std::ranges::count(spec.ViewNames(), view) == 0)
      return Invalid(UnknownName("view", name, spec.ViewNames()));
    if (std::ranges::count(views, view) == 0) views.push_back(view);
  }
  return views;
}

}  // namespace freshet::cli
