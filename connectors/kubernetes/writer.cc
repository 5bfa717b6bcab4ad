#include "connectors/kubernetes/writer.h"

#include <absl/strings/escaping.h>

#include "connectors/formats/lenient.h"
#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet::kubernetes {
namespace {

// Anything else would address another object, or all of them.
bool IsPathSegment(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of("/%") == name.npos;
}

Value With(Value object, std::string_view name, Value value) {
  object.Set(Value::Text(name), std::move(value));
  return object;
}

// The server never shows a Secret's stringData, so it is compared and written as data.
Value WithEncodedStrings(const Value& secret) {
  Value strings = FieldOf(secret, "stringData");
  if (!strings.is_object()) return secret;
  for (Value& item : strings.Edit()) {
    if (item.is_text()) item = Value::Text(absl::Base64Escape(std::string(item.as_text())));
  }
  return With(Without(secret, {"stringData"}), "data", Patch(FieldOf(secret, "data"), strings));
}

// Writing such a document would undo what came after it. Where it comes from a watch, that change
// would then undo the undoing, and so on for ever.
bool CopiesOlderVersion(const Value& doc, const Value& live) {
  const Value& version = MetadataOf(doc, "resourceVersion");
  return !version.is_null() && !Equal(version, MetadataOf(live, "resourceVersion")) &&
         Equal(MetadataOf(doc, "uid"), MetadataOf(live, "uid"));
}

}  // namespace

absl::Status Writer::Fulfil(Duty& duty) {
  constexpr int kMostConflicts = 5;  // Then it waits its turn like any other failure.
  absl::Status outcome = TryOnce(duty);
  for (int i = 1; i < kMostConflicts && absl::IsAborted(outcome); ++i) outcome = TryOnce(duty);
  return outcome;
}

absl::StatusOr<std::string> Writer::FolderOf(const Value& doc) const {
  const auto [name_space, name] = NameOf(doc);
  if (!IsPathSegment(name))
    return Invalid("metadata.name is ", Excerpt(MetadataOf(doc, "name")), ", which is no name");
  if (resource_.is_namespaced && !IsPathSegment(name_space)) {
    return Invalid("metadata.namespace is ", Excerpt(MetadataOf(doc, "namespace")), ", and a ",
                   resource_.kind, " needs the name of one");
  }
  if (!resource_.is_namespaced && !name_space.empty())
    return Invalid("a ", resource_.kind, " has no metadata.namespace; leave it out");
  return resource_.PathIn(name_space);
}

absl::Status Writer::TryOnce(Duty& duty) {
  const absl::StatusOr<std::string> folder = FolderOf(duty.doc);
  if (!folder.ok()) return duty.is_deleted ? absl::OkStatus() : folder.status();
  const std::string path = Cat(*folder, "/", UrlEscaped(NameOf(duty.doc).second));
  if (duty.is_deleted && !patches_) {
    const absl::Status deleted =
        Send("DELETE", path, MakeObject({{"propagationPolicy", Value::Text("Background")}}))
            .status();
    return absl::IsNotFound(deleted) ? absl::OkStatus() : deleted;
  }
  const absl::StatusOr<Value> live = client_.Get(path);
  if (absl::IsNotFound(live.status())) {
    duty.earlier.clear();
    if (duty.is_deleted) return absl::OkStatus();
    if (!patches_) return Store(*folder, kNull, Updated(kNull, duty.doc));
  }
  RETURN_IF_ERROR(live.status());
  const Value wanted = patches_ ? Patched(*live, duty) : Updated(*live, duty.doc);
  if (!duty.is_deleted && CopiesOlderVersion(duty.doc, *live) && !Equal(wanted, *live)) {
    return Invalid("the document is a copy of an older version; to write it regardless, leave out ",
                   "its metadata.resourceVersion");
  }

  const int64_t writes_before = writes_;
  absl::Status stored = Store(*folder, *live, wanted);
  // With no answer, or with one for only the first half, the patch may be there.
  const bool may_be_there = MayPass(stored) || absl::IsCancelled(stored) || writes_ > writes_before;
  if (patches_ && !stored.ok() && may_be_there && !duty.is_deleted &&
      (duty.earlier.empty() || !Equal(duty.earlier.back(), duty.doc)))
    duty.earlier.push_back(duty.doc);
  return stored;
}

// Without what names the object, and what is the server's to set.
Value Writer::Writable(const Value& doc) const {
  const Value rest =
      With(Without(doc, {"apiVersion", "kind"}), "metadata",
           Without(FieldOf(doc, "metadata"), {"name", "namespace", "uid", "resourceVersion",
                                              "generation", "creationTimestamp", "managedFields"}));
  const bool is_secret = resource_.kind == "Secret" && resource_.api_version == "v1";
  return is_secret ? WithEncodedStrings(rest) : rest;
}

Value Writer::Updated(const Value& live, const Value& doc) const {
  Value metadata = live.is_null() ? MakeObject({}) : FieldOf(live, "metadata");
  for (const char* field : {"name", "namespace", "labels", "annotations"}) {
    const Value own = Patch(kNull, MetadataOf(doc, field));  // So that a null removes nothing.
    if (!own.is_null()) metadata = With(metadata, field, Patch(FieldOf(metadata, field), own));
  }
  Value object = With(Writable(doc), "metadata", metadata);
  if (resource_.has_status && FieldOf(doc, "status").is_null() && live.Find("status") != nullptr)
    object = With(object, "status", FieldOf(live, "status"));
  return With(With(object, "apiVersion", Value::Text(resource_.api_version)), "kind",
              Value::Text(resource_.kind));
}

Value Writer::Patched(Value live, const Duty& duty) const {
  const Value wanted = duty.is_deleted ? MakeObject({}) : Writable(duty.doc);
  for (const Value& earlier : duty.earlier) live = Unpatch(live, Writable(earlier), wanted);
  return Patch(live, wanted);
}

absl::Status Writer::Store(const std::string& folder, const Value& live, const Value& wanted) {
  const std::string path = Cat(folder, "/", UrlEscaped(NameOf(wanted).second));
  const auto body_of = [&](const Value& object) {
    return resource_.has_status ? Without(object, {"status"}) : object;
  };
  Value stored = live;
  if (live.is_null()) {
    ASSIGN_OR_RETURN(stored, Send("POST", folder, wanted));
  } else if (!Equal(body_of(live), body_of(wanted))) {
    ASSIGN_OR_RETURN(stored, Send("PUT", path, wanted));
  }
  const Value& status = FieldOf(wanted, "status");
  if (!resource_.has_status || Equal(status, FieldOf(live, "status"))) return absl::OkStatus();
  return Send("PUT", path + "/status", With(stored, "status", status)).status();
}

absl::StatusOr<Value> Writer::Send(const char* method, const std::string& path, const Value& body) {
  ASSIGN_OR_RETURN(Value answer, client_.Call(method, path, body));
  ++writes_;
  return answer;
}

}  // namespace freshet::kubernetes
