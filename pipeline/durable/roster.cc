#include "pipeline/durable/roster.h"

#include "expr/json/writer.h"
#include "pipeline/durable/shown.h"

namespace freshet::durable {
namespace {

bool IsOfCommand(const std::string& stage) { return stage.starts_with('_'); }

bool ShareAView(const auto& before, const auto& now) {
  return std::ranges::any_of(now, [&](const auto& view) { return before.contains(view.first); });
}

}  // namespace

Roster::Views Roster::ViewsOf(const Outlet& outlet) const {
  Views views = outlet.views.value_or(Views());
  for (const ViewSpec& view : engine_.spec().views) {
    if (!outlet.views && engine_.Reports(view.name)) views[view.name] = view.name;
  }
  if (outlet.reads_errors) views[kErrorsChannel] = kErrorsChannel;
  return views;
}

absl::StatusOr<bool> Roster::ResumeSink(const Outlet& outlet, SinkHistory history) {
  const Views now = ViewsOf(outlet);
  const Views& before = seen_[outlet.stage];
  // One that has been given other inputs altogether would keep the rows of its old ones.
  if (!IsOfCommand(outlet.stage) && !before.empty() && !ShareAView(before, now))
    history.note = kNull;
  std::map<std::string, std::string> by_own_name;
  for (const ViewSpec& view : engine_.spec().views) {
    if (view.key.empty() || !now.contains(view.name) || !before.contains(view.name)) continue;
    history.keyed_views.push_back(now.at(view.name));
    by_own_name[now.at(view.name)] = view.name;
  }
  history.shown = [&](const std::string& name) -> absl::StatusOr<std::vector<Delta>> {
    ASSIGN_OR_RETURN(const Shown shown, Shown::Read(archive_, by_own_name[name]));
    return shown.Rows();
  };
  ASSIGN_OR_RETURN(const bool goes_on, outlet.sink->Resume(history));
  return goes_on && !history.note.is_null();
}

absl::Status Roster::Resume(const std::string& state_id, int64_t last_step, Monitor& monitor) {
  ASSIGN_OR_RETURN(const auto stored, archive_.ReadByName({Collection::kSinks}));
  ASSIGN_OR_RETURN(auto notes, archive_.ReadByName({Collection::kNotes}));
  ASSIGN_OR_RETURN(std::vector<Parcel> log, Parcel::ReadLog(archive_));
  for (const auto& [stage, views] : stored) {
    const bool runs = std::ranges::count(network_.outlets, stage, &Outlet::stage) != 0;
    if (!runs && !(IsOfCommand(stage) && log.empty())) continue;
    Views& seen = seen_[stage];
    for (size_t i = 0; i < views.items().size(); ++i)
      seen.emplace(views.shape().names()[i].as_text(), views[i].as_text());
  }
  for (const Outlet& outlet : network_.outlets) {
    ASSIGN_OR_RETURN(const bool goes_on,
                     ResumeSink(outlet, {state_id, notes[outlet.stage], last_step}));
    if (goes_on) continue;
    seen_.erase(outlet.stage);
    if (stored.contains(outlet.stage) && last_step > 0) {
      monitor.OnWarning(Cat("stage ", Quote(outlet.stage),
                            " does not hold what the last run left there, so it starts afresh"));
    }
  }
  for (const auto& [stage, views] : stored) {
    if (seen_.contains(stage)) continue;
    archive_.Set({Collection::kSinks}, Value::Text(stage), kNull);
    archive_.Set({Collection::kNotes}, Value::Text(stage), kNull);
  }
  return Replay(std::move(log));
}

// Each sink gets what it read when the parcels were made.
absl::Status Roster::Replay(std::vector<Parcel> log) {
  Network earlier;
  for (const Outlet& outlet : network_.outlets) {
    if (!HasResumed(outlet)) continue;
    const Views& views = seen_.at(outlet.stage);
    earlier.outlets.push_back({outlet.stage, outlet.sink, views, views.contains(kErrorsChannel)});
  }
  Dispatcher sinks(earlier, engine_);
  std::vector<std::shared_ptr<Parcel>> delivered;
  for (Parcel& parcel : log) {
    RETURN_IF_ERROR(parcel.Deliver(earlier.outlets, sinks));
    delivered.push_back(std::make_shared<Parcel>(std::move(parcel)));
  }
  for (const Outlet& outlet : earlier.outlets) RETURN_IF_ERROR(StoreNote(outlet));
  RETURN_IF_ERROR(ShownKeeper(archive_).Confirm(delivered));
  RETURN_IF_ERROR(archive_.Commit());
  return log.empty() ? absl::OkStatus() : archive_.Settle();
}

absl::Status Roster::StoreNote(const Outlet& outlet) {
  ASSIGN_OR_RETURN(Value note, outlet.sink->Confirm());
  archive_.Set({Collection::kNotes}, Value::Text(outlet.stage), std::move(note));
  return absl::OkStatus();
}

std::set<std::string> Roster::NewTo(const Outlet& outlet) const {
  std::set<std::string> unseen;
  for (const auto& [view, name] : ViewsOf(outlet)) {
    if (!HasResumed(outlet) || !seen_.at(outlet.stage).contains(view)) unseen.insert(view);
  }
  return unseen;
}

void Roster::KeepWhatIsNotPrinted(Views& views) {
  std::erase_if(views, [&](const auto& view) {
    return engine_.Reports(view.first) ||
           std::ranges::count(engine_.spec().views, view.first, &ViewSpec::name) == 0;
  });
  for (const auto& view : views) resting_.insert(view.first);
}

absl::Status Roster::Store() {
  std::map<std::string, Views> reading;
  for (const auto& [stage, views] : seen_) {
    if (IsOfCommand(stage)) KeepWhatIsNotPrinted(reading[stage] = views);
  }
  for (const Outlet& outlet : network_.outlets) {
    reading[outlet.stage].merge(ViewsOf(outlet));
    if (!HasResumed(outlet)) RETURN_IF_ERROR(StoreNote(outlet));
  }
  for (const auto& [stage, views] : reading) {
    Value names = MakeObject({});
    for (const auto& [view, name] : views) names.Set(Value::Text(view), Value::Text(name));
    archive_.Set({Collection::kSinks}, Value::Text(stage), std::move(names));
  }
  std::vector<Value> reported;
  for (const std::string& view : engine_.spec().ViewNames()) {
    if (engine_.Reports(view) && !view.starts_with('_')) reported.push_back(Value::Text(view));
  }
  archive_.Set({Collection::kRun}, Value::Text(kViewsKey), Value::List(reported));
  return absl::OkStatus();
}

bool Roster::NeedsShown(const std::string& view) const {
  return view == kErrorsChannel || engine_.Reports(view) || resting_.contains(view);
}

}  // namespace freshet::durable
