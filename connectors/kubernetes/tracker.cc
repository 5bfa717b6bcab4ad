#include "connectors/kubernetes/tracker.h"

#include <absl/strings/escaping.h>

#include "connectors/formats/lenient.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet::kubernetes {
namespace {

// What is not UTF-8 cannot be text, so it stays as it is.
void DecodeData(Value& secret) {
  Value data = FieldOf(secret, "data");
  if (!data.is_object()) return;
  for (Value& item : data.Edit()) {
    if (std::string bytes; item.is_text() &&
                           absl::Base64Unescape(std::string(item.as_text()), &bytes) &&
                           IsUtf8(bytes))
      item = Value::Text(bytes);
  }
  secret.Set(Value::Text("data"), std::move(data));
}

}  // namespace

void Tracker::NoteAlive(Value object, std::vector<Change>& changes) {
  const Name name = NameOf(object);
  const Known now{MetadataOf(object, "uid"), Traits::Of(object), lists_};
  // Another uid means that it was deleted and made again.
  if (const auto old = known_.find(name); old != known_.end() && !Equal(old->second.uid, now.uid))
    Forget(name, changes);
  const auto [known, is_new] = known_.try_emplace(name);
  const bool passes =
      selection_.predicate.Passes(is_new ? nullptr : &known->second.traits, &now.traits);
  known->second = now;
  if (!passes) return;
  if (selection_.decodes) DecodeData(object);
  changes.push_back({.doc = std::move(object)});
}

void Tracker::NoteDeleted(const Value& object, std::vector<Change>& changes) {
  known_.erase(NameOf(object));
  if (selection_.predicate.Passes(nullptr, nullptr))
    changes.push_back({.op = Change::kDelete, .doc = object});
}

void Tracker::Forget(const Name& name, std::vector<Change>& changes) {
  const Value metadata =
      MakeObject({{"namespace", name.first.empty() ? kNull : Value::Text(name.first)},
                  {"name", Value::Text(name.second)},
                  {"uid", known_.at(name).uid}});
  NoteDeleted(MakeObject({{"metadata", metadata}}), changes);
}

bool Tracker::NoteListed(const Value& object) {
  const auto known = known_.find(NameOf(object));
  if (known == known_.end()) return false;
  known->second.list = lists_;
  const Value& version = MetadataOf(object, "resourceVersion");
  return !version.is_null() && Equal(known->second.traits.version, version);
}

void Tracker::EndList(std::vector<Change>& changes) {
  std::vector<Name> gone;
  for (const auto& [name, known] : known_) {
    if (known.list != lists_) gone.push_back(name);
  }
  for (const Name& name : gone) Forget(name, changes);
}

}  // namespace freshet::kubernetes
