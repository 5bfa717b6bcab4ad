#include "pipeline/durable/roster.h"

#include "expr/json/writer.h"
#include "pipeline/durable/shown.h"
#include "pipeline/names.h"

namespace freshet::durable {

Value CurrentViews(const Engine& engine, const std::set<std::string>& resting) {
  std::vector<Value> current;
  for (const std::string& view : engine.spec().ViewNames()) {
    if (engine.Reports(view) && !resting.contains(view) && !IsInternalName(view))
      current.push_back(Value::Text(view));
  }
  return Value::List(current);
}

Roster::Past Roster::Past::From(const Value& stored) {
  Past past;
  for (size_t i = 0; i < stored.items().size(); ++i) {
    const std::string_view view = stored.shape().names()[i].as_text();
    if (stored[i].is_null()) {
      past.lapsed.emplace(view);
    } else {
      past.seen.emplace(view, stored[i].as_text());
    }
  }
  return past;
}

Value Roster::Past::ToValue() const {
  ObjectBuilder stored;
  for (const std::string& view : lapsed) stored.Set(Value::Text(view), kNull);
  for (const auto& [view, name] : seen) stored.Set(Value::Text(view), Value::Text(name));
  return stored.Finish();
}

void Roster::Past::KeepOnly(const std::function<bool(const std::string& view)>& is_kept) {
  for (const auto& view : seen) {
    if (!is_kept(view.first)) lapsed.insert(view.first);
  }
  std::erase_if(seen, [&](const auto& view) { return lapsed.contains(view.first); });
}

Roster::Views Roster::ViewsOf(const Outlet& outlet) const {
  Views views = outlet.views.value_or(Views());
  for (const ViewSpec& view : engine_.spec().views) {
    if (!outlet.views && engine_.Reports(view.name)) views[view.name] = view.name;
  }
  if (outlet.reads_errors) views[kErrorsChannel] = kErrorsChannel;
  return views;
}

absl::StatusOr<bool> Roster::ResumeSink(const Outlet& outlet, SinkHistory history,
                                        Monitor& monitor) {
  const Views now = ViewsOf(outlet);
  const Past& past = pasts_[outlet.stage];
  const bool is_known = !history.note.is_null() && history.last_step > 0;
  // A sink that has missed deletes, or has other inputs altogether, would keep rows that are gone.
  bool has_gap = false;
  bool has_any_again = past.seen.empty();
  for (const auto& [view, name] : now) {
    has_any_again |= past.seen.contains(view);
    has_gap |= past.lapsed.contains(view);
    if (!past.lapsed.contains(view) || !IsInternalName(outlet.stage)) continue;
    monitor.OnWarning(
        Cat("some steps of ", Quote(name), " were not printed, so it is printed whole"));
  }
  if (!IsInternalName(outlet.stage) && (has_gap || !has_any_again)) history.note = kNull;

  std::map<std::string, std::string> by_own_name;
  for (const ViewSpec& view : engine_.spec().views) {
    if (view.key.empty() || !now.contains(view.name) || !past.seen.contains(view.name)) continue;
    history.keyed_views.push_back(now.at(view.name));
    by_own_name[now.at(view.name)] = view.name;
  }
  history.shown = [&](const std::string& name) -> absl::StatusOr<std::vector<Delta>> {
    ASSIGN_OR_RETURN(const Shown shown, ReadShown(archive_, by_own_name[name]));
    return shown.Rows();
  };
  ASSIGN_OR_RETURN(const bool can_go_on, outlet.sink->Resume(history));
  const bool goes_on = can_go_on && !history.note.is_null();
  if (is_known && !goes_on) {
    monitor.OnWarning(Cat("stage ", Quote(outlet.stage),
                          " does not hold what it would need to go on, so it starts afresh"));
  }
  return goes_on;
}

absl::Status Roster::Resume(const std::string& state_id, int64_t last_step, Monitor& monitor) {
  ASSIGN_OR_RETURN(const auto stored, archive_.ReadByName({Collection::kSinks}));
  ASSIGN_OR_RETURN(auto notes, archive_.ReadByName({Collection::kNotes}));
  ASSIGN_OR_RETURN(std::vector<Parcel> log, Parcel::ReadLog(archive_));
  for (const auto& [stage, views] : stored) {
    const bool runs = std::ranges::count(network_.outlets, stage, &Outlet::stage) != 0;
    if (!runs && !IsInternalName(stage)) continue;
    Past& past = pasts_[stage] = Past::From(views);
    past.KeepOnly([&](const std::string& /*view*/) { return runs || log.empty(); });
    archive_.Set({Collection::kSinks}, Value::Text(stage), past.ToValue());
  }
  for (const Outlet& outlet : network_.outlets) {
    if (outlet.is_transient) {
      RETURN_IF_ERROR(outlet.sink->Resume({state_id}).status());
      continue;
    }
    ASSIGN_OR_RETURN(const bool goes_on,
                     ResumeSink(outlet, {state_id, notes[outlet.stage], last_step}, monitor));
    if (!goes_on) pasts_.erase(outlet.stage);
  }
  for (const auto& [stage, views] : stored) {
    if (pasts_.contains(stage)) continue;
    archive_.Set({Collection::kSinks}, Value::Text(stage), kNull);
    archive_.Set({Collection::kNotes}, Value::Text(stage), kNull);
  }
  FindResting();
  return Replay(std::move(log));
}

void Roster::FindResting() {
  for (const auto& [stage, past] : pasts_) {
    for (const ViewSpec& view : engine_.spec().views) {
      if (IsInternalName(stage) && past.seen.contains(view.name)) resting_.insert(view.name);
    }
  }
  for (const Outlet& outlet : network_.outlets) {
    for (const auto& view : ViewsOf(outlet)) resting_.erase(view.first);
  }
}

// Each sink gets what it read when the parcels were made.
absl::Status Roster::Replay(std::vector<Parcel> log) {
  Network earlier;
  for (const Outlet& outlet : network_.outlets) {
    if (!HasResumed(outlet)) continue;
    const Views& views = pasts_.at(outlet.stage).seen;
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
  if (outlet.is_transient) return unseen;
  for (const auto& [view, name] : ViewsOf(outlet)) {
    if (!HasResumed(outlet) || !pasts_.at(outlet.stage).seen.contains(view)) unseen.insert(view);
  }
  return unseen;
}

absl::Status Roster::Store() {
  std::map<std::string, Past> pasts = pasts_;
  for (auto& each : pasts) {
    const bool may_rest = IsInternalName(each.first);
    each.second.KeepOnly(
        [&](const std::string& view) { return may_rest && resting_.contains(view); });
  }
  for (const Outlet& outlet : network_.outlets) {
    if (outlet.is_transient) continue;
    pasts[outlet.stage].seen.merge(ViewsOf(outlet));
    if (!HasResumed(outlet)) RETURN_IF_ERROR(StoreNote(outlet));
  }
  for (const auto& [stage, past] : pasts)
    archive_.Set({Collection::kSinks}, Value::Text(stage), past.ToValue());
  archive_.Set({Collection::kRun}, Value::Text(kViewsKey), CurrentViews(engine_, resting_));
  return absl::OkStatus();
}

}  // namespace freshet::durable
