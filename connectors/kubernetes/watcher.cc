#include "connectors/kubernetes/watcher.h"

#include <random>

#include "connectors/formats/lenient.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/plugins/plugin.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet::kubernetes {

absl::Status Watcher::Run(const std::stop_token& stop) {
  for (Backoff backoff = NewBackoff(); !stop.stop_requested();) {
    const Clock::time_point start = Clock::now();
    absl::Status outcome = ListAndWatch();
    if (absl::IsCancelled(outcome)) break;
    // A custom resource may come back in another version.
    if (absl::IsOutOfRange(outcome) || absl::IsNotFound(outcome)) version_.clear();
    if (!outcome.ok() && !absl::IsOutOfRange(outcome)) {
      if (!has_watched_ && !MayPass(outcome)) return outcome;
      listener_.OnTrouble(MessageOf(outcome));
    }
    SleepUnlessStopped(stop, backoff.After(Clock::now() - start));
  }
  return absl::OkStatus();
}

absl::Status Watcher::ListAndWatch() {
  if (version_.empty()) {
    ASSIGN_OR_RETURN(resource_, Discover(client_, selection_.resource));
    RETURN_IF_ERROR(List());
  }
  return Watch();
}

// The first list goes out page by page, since no step ends before it is whole. Of a later one
// nothing is noted until all of it has come.
absl::Status Watcher::List() {
  std::vector<Value> news;
  std::vector<Change> changes;
  const auto note_news = [&] {
    for (Value& object : std::exchange(news, {})) tracker_.NoteAlive(std::move(object), changes);
  };
  tracker_.BeginList();
  Value page;
  bool is_empty = true;
  do {
    const std::string_view place = TextOf(MetadataOf(page, "continue"));
    ASSIGN_OR_RETURN(page,
                     client_.Get(Cat(resource_.PathIn(selection_.name_space), "?limit=", page_size_,
                                     "&continue=", UrlEscaped(place), selection_.Query())));
    for (const Value& item : ItemsOf(FieldOf(page, "items"))) {
      is_empty = false;
      if (!tracker_.NoteListed(item)) news.push_back(WithKind(item));
    }
    if (has_listed_) continue;
    note_news();
    listener_.OnChanges(std::exchange(changes, {}));
  } while (!TextOf(MetadataOf(page, "continue")).empty());

  tracker_.EndList(changes);
  note_news();
  version_ = TextOf(MetadataOf(page, "resourceVersion"));
  if (std::exchange(has_listed_, true)) {
    listener_.OnLaterList(changes);
  } else {
    if (is_empty) CheckNamespace();
    listener_.OnChanges(changes);
    listener_.OnFirstListEnd();
  }
  return absl::OkStatus();
}

// A list in a namespace that does not exist is just empty. There may be no right to ask.
void Watcher::CheckNamespace() {
  const std::string& name = selection_.name_space;
  if (resource_.is_namespaced && !name.empty() &&
      absl::IsNotFound(client_.Get("/api/v1/namespaces/" + UrlEscaped(name)).status()))
    listener_.OnWarning(
        Cat("there is no namespace ", Quote(name), "; it is watched in case it is made"));
}

// The items of a list lack what the objects of a watch have.
Value Watcher::WithKind(const Value& item) const {
  ObjectBuilder object;
  object.Set(Value::Text("kind"), Value::Text(resource_.kind));
  object.Set(Value::Text("apiVersion"), Value::Text(resource_.api_version));
  object.SetAllOf(item);
  return object.Finish();
}

absl::Status Watcher::Watch() {
  // The server ends each watch at this time, so one that is silent for longer has been cut off.
  const std::chrono::seconds length(300 + std::random_device()() % 300);
  const Client::Listener events{.on_open =
                                    [this] {
                                      has_watched_ = true;
                                      listener_.OnWatching();
                                    },
                                .on_line = [this](const Value& event) { return Take(event); }};
  return client_.Follow(Cat(resource_.PathIn(selection_.name_space),
                            "?watch=true&allowWatchBookmarks=true&timeoutSeconds=", length.count(),
                            "&resourceVersion=", UrlEscaped(version_), selection_.Query()),
                        length + std::chrono::seconds(30), events);
}

absl::Status Watcher::Take(const Value& event) {
  const std::string_view type = TextOf(FieldOf(event, "type"));
  const Value& object = FieldOf(event, "object");
  if (type == "ERROR") {
    version_.clear();  // From the same place, a watch could meet the same error for ever.
    return FailureOf(object);
  }
  std::vector<Change> changes;
  if (type == "ADDED" || type == "MODIFIED") tracker_.NoteAlive(object, changes);
  if (type == "DELETED") tracker_.NoteDeleted(object, changes);
  listener_.OnChanges(changes);
  version_ = TextOf(MetadataOf(object, "resourceVersion"));  // All that a BOOKMARK is for.
  return absl::OkStatus();
}

}  // namespace freshet::kubernetes
