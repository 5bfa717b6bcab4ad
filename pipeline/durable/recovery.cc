#include "pipeline/durable/recovery.h"

#include <absl/strings/str_format.h>

#include <future>
#include <random>

#include "expr/json/writer.h"
#include "pipeline/durable/bookmarks.h"
#include "pipeline/durable/durable_courier.h"
#include "pipeline/durable/roster.h"
#include "pipeline/durable/tables.h"

namespace freshet::durable {
namespace {

class Recovery {
 public:
  Recovery(Archive& archive, Engine& engine, Network& network)
      : archive_(archive), engine_(engine), network_(network), roster_(archive, engine, network) {}

  absl::StatusOr<std::unique_ptr<Courier>> Run(Monitor& monitor, bool strict) {
    RETURN_IF_ERROR(ReadRun());
    RETURN_IF_ERROR(roster_.Resume(id_, last_step_, monitor));
    std::optional<StepResult> step;
    if (last_step_ > 0) {
      ASSIGN_OR_RETURN(step, Fill(monitor));
    }
    if (step) monitor.OnStep(*step);
    if (step && strict && !step->errors.empty()) return StoppedAtFailingDocument();

    archive_.Set({Collection::kRun}, Value::Text(kClockKey), Value::Of(engine_.Now()));
    archive_.Set({Collection::kRun}, Value::Text(kClockSourceKey),
                 Value::Text(engine_.options().clock.ToString()));
    RETURN_IF_ERROR(ResumeSources(monitor));  // They may read the tables as they are stored.
    RETURN_IF_ERROR(StoreTables(archive_, engine_));
    RETURN_IF_ERROR(roster_.Store());
    DropWhatNoViewNeeds();
    auto courier = std::make_unique<DurableCourier>(archive_, engine_, network_, roster_.resting());
    for (auto& [stage, own] : own_steps_) courier->Substitute(stage, std::move(own));
    // All that was posted since the fill must be in one commit with its step.
    if (step) {
      RETURN_IF_ERROR(courier->Seal(std::move(step), {}));
      return courier;
    }
    engine_.CountStepsFrom(last_step_);
    for (auto& [name, ledger] : engine_.ledgers().all()) archive_.Post(name, ledger.Take());
    RETURN_IF_ERROR(archive_.Commit());
    return courier;
  }

 private:
  using ShownByView = std::map<std::string, Shown>;

  // A server may be told the id, so that is stored before all else.
  absl::Status ReadRun() {
    ASSIGN_OR_RETURN(auto run, archive_.ReadByName({Collection::kRun}));
    if (run.contains(kStepKey)) last_step_ = run[kStepKey].as_int();
    if (run.contains(kIdKey)) {
      id_ = run[kIdKey].as_text();
      return absl::OkStatus();
    }
    std::random_device random;
    id_ = absl::StrFormat("%08x%08x", random(), random());
    archive_.Set({Collection::kRun}, Value::Text(kIdKey), Value::Text(id_));
    return archive_.Commit();
  }

  // Gives a step only if some sink has need of one.
  absl::StatusOr<std::optional<StepResult>> Fill(Monitor& monitor) {
    auto reading = std::async(std::launch::async, &Recovery::ReadViews, this, ComparedViews());
    ASSIGN_OR_RETURN(const std::vector<std::string> warnings, Restore(archive_, engine_));
    for (const std::string& warning : warnings) monitor.OnWarning(warning);
    engine_.CountStepsFrom(last_step_);
    ASSIGN_OR_RETURN(StepResult whole, engine_.Step());
    ASSIGN_OR_RETURN(ShownByView shown, reading.get());
    StepResult difference = DifferenceBetween(std::move(shown), whole);
    bool is_needed =
        !difference.views.empty() || !difference.errors.empty() || !difference.resolved.empty();
    for (const Outlet& outlet : network_.outlets) {
      const std::set<std::string> unseen = roster_.NewTo(outlet);
      if (unseen.empty()) continue;
      own_steps_[outlet.stage] = Blend(whole, difference, outlet, unseen);
      is_needed = true;
    }
    if (!is_needed) return std::nullopt;
    return difference;
  }

  std::vector<std::string> ComparedViews() const {
    std::vector<std::string> views = {kErrorsChannel};
    for (const ViewSpec& view : engine_.spec().views) {
      if (engine_.Reports(view.name) && !roster_.resting().contains(view.name))
        views.push_back(view.name);
    }
    return views;
  }

  absl::StatusOr<ShownByView> ReadViews(const std::vector<std::string>& views) const {
    ShownByView shown;
    for (const std::string& view : views) {
      ASSIGN_OR_RETURN(shown[view], ReadShown(archive_, view));
    }
    return shown;
  }

  StepResult DifferenceBetween(ShownByView shown, const StepResult& whole) const {
    StepResult difference{.step = whole.step, .clock = whole.clock};
    for (const ViewSpec& view : engine_.spec().views) {
      if (!shown.contains(view.name)) continue;
      const ViewChange empty{view.name, !view.key.empty()};
      const auto content = std::ranges::find(whole.views, view.name, &ViewChange::view);
      std::vector<ViewChange> changes =
          std::move(shown[view.name]).DifferenceTo(content == whole.views.end() ? empty : *content);
      if (changes.empty()) continue;
      std::ranges::move(changes, std::back_inserter(difference.views));
      std::ranges::copy_if(whole.shared_keys, std::back_inserter(difference.shared_keys),
                           [&](const auto& shared) { return shared.first == view.name; });
    }
    for (const ViewChange& errors :
         std::move(shown[kErrorsChannel]).DifferenceTo(ErrorsAsView(whole)))
      SetErrors(errors.deltas, difference);
    return difference;
  }

  // The whole of what a sink has not seen, and the difference in the rest that it reads.
  StepResult Blend(const StepResult& whole, const StepResult& difference, const Outlet& outlet,
                   const std::set<std::string>& unseen) const {
    const auto step_for = [&](const std::string& view) -> const StepResult& {
      return unseen.contains(view) ? whole : difference;
    };
    StepResult blend{.step = whole.step,
                     .clock = whole.clock,
                     .errors = step_for(kErrorsChannel).errors,
                     .resolved = step_for(kErrorsChannel).resolved};
    for (const ViewSpec& view : engine_.spec().views) {
      if (!outlet.Reads(view.name)) continue;
      std::ranges::copy_if(step_for(view.name).views, std::back_inserter(blend.views),
                           [&](const ViewChange& change) { return change.view == view.name; });
    }
    return blend;
  }

  // A view that is in the spec keeps its answers while it is not maintained.
  void DropWhatNoViewNeeds() {
    for (const Collection& collection : archive_.collections()) {
      if (!collection.is_of_view() || engine_.ledgers().all().contains(collection)) continue;
      const std::string& view = collection.owner;
      const bool is_idle = !engine_.Maintains(view) && engine_.spec().FindView(view) != nullptr;
      const bool has_reader =
          view == kErrorsChannel || engine_.Reports(view) || roster_.resting().contains(view);
      if (!(collection.is_shown() ? has_reader : is_idle)) archive_.Drop(collection);
    }
  }

  absl::Status ResumeSources(Monitor& monitor) {
    ASSIGN_OR_RETURN(StoredBookmarks bookmarks, StoredBookmarks::Read(archive_));
    for (const Outlet& outlet : network_.outlets) {
      if (!roster_.HasResumed(outlet)) bookmarks.Forget(outlet.stage, archive_);
    }
    ASSIGN_OR_RETURN(const std::vector<SourceHistory> histories,
                     bookmarks.Resume(network_.routes, id_, archive_));
    for (const TableSpec& table : engine_.spec().tables) {
      for (const std::string& stream : bookmarks.Abandoned(table, network_.routes, histories)) {
        monitor.OnWarning(Cat(archive_.path(), ": table ", Quote(table.name), " no longer reads ",
                              stream, ", but any rows from there stay; to have it read again from ",
                              "its present sources alone, run `freshet state ", archive_.path(),
                              " --drop ", table.name, "`"));
      }
    }
    return absl::OkStatus();
  }

  Archive& archive_;
  Engine& engine_;
  Network& network_;
  Roster roster_;
  std::string id_;
  int64_t last_step_ = 0;
  std::map<std::string, StepResult> own_steps_;  // By stage, for sinks that need more than others.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Courier>> Recover(Archive& archive, Engine& engine, Network& network,
                                                 Monitor& monitor, bool strict) {
  return Recovery(archive, engine, network).Run(monitor, strict);
}

}  // namespace freshet::durable
