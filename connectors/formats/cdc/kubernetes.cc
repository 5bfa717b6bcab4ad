// Kubernetes: watch events, the API's lists, and what `kubectl get -o json` prints.

#include <absl/strings/ascii.h>

#include "connectors/formats/cdc/decoders.h"
#include "connectors/formats/cdc/event_decoder.h"
#include "expr/functions/coerce.h"
#include "expr/json/writer.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet {
namespace {

absl::Status ServerFailure(const Value& status) {
  return Invalid(
      "this is an error from the API server, not an object: ", ToJson(FieldOf(status, "code")), " ",
      TextOf(FieldOf(status, "reason")), ": ", TextOf(FieldOf(status, "message")));
}

class KubernetesDecoder final : public EventDecoder {
 public:
  KubernetesDecoder(const Format& format, const Targets& targets) : EventDecoder(format, targets) {}

 private:
  absl::Status Decode(std::string_view text) override {
    ASSIGN_OR_RETURN(const Value root, ReadObject(text));
    const std::string_view kind = TextOf(FieldOf(root, "kind"));
    if (kind == "Status") return ServerFailure(root);
    if (root.Find("object") != nullptr && root.Find("metadata") == nullptr)
      return DecodeEvent(root);
    const Value* items = root.Find("items");
    if (items == nullptr || !(kind.empty() || kind.ends_with("List")))
      return EmitObject(Change::kUpsert, root, "", [&]() -> const Value& { return Written(); });

    // The API leaves the kind out of a list's items.
    const std::string_view item_kind = kind.substr(0, kind.rfind("List"));
    for (size_t i = 0; i < ItemsOf(*items).size(); ++i) {
      RETURN_IF_ERROR(EmitObject(Change::kUpsert, (*items)[i], item_kind,
                                 [&]() -> const Value& { return FieldOf(Written(), "items")[i]; }));
    }
    return absl::OkStatus();
  }

  absl::Status DecodeEvent(const Value& event) {
    const std::string_view type = TextOf(FieldOf(event, "type"));
    const Value& object = FieldOf(event, "object");
    if (type == "BOOKMARK") return absl::OkStatus();
    if (type == "ERROR") return ServerFailure(object);
    if (type != "ADDED" && type != "MODIFIED" && type != "DELETED")
      return expr::Wanted("ADDED, MODIFIED or DELETED as the \"type\"", FieldOf(event, "type"));
    return EmitObject(type == "DELETED" ? Change::kDelete : Change::kUpsert, object, "",
                      [&]() -> const Value& { return FieldOf(Written(), "object"); });
  }

  absl::Status EmitObject(Change::Op op, Value object, std::string_view listed_kind,
                          const std::function<const Value&()>& written) {
    if (!kubernetes::MetadataOf(object, "name").is_text())
      return Invalid("the object has no metadata.name");
    const Value& own_kind = FieldOf(object, "kind");
    const std::string kind(own_kind.is_text() ? own_kind.as_text() : listed_kind);
    const Destination* table = Choose(kind, [stem = KubernetesStem(kind)](std::string_view name) {
      return KubernetesStem(std::string(name)) == stem;
    });
    if (table == nullptr && kind.empty())
      return Invalid(
          "the object has no kind, so say which table it is for: TABLE=FILE, or from: \"*\"");
    if (table == nullptr) return absl::OkStatus();
    table->wide_columns.RestoreDigits(object, written);
    Emit(*table, {.op = op, .row = std::move(object), .key = key_});
    return absl::OkStatus();
  }

  const std::vector<expr::Path> key_ = kubernetes::ObjectKey();
};

}  // namespace

std::string KubernetesStem(const std::string& name) {
  std::string stem = absl::AsciiStrToLower(name);
  std::erase(stem, '_');
  if (stem.ends_with("ies")) return stem.substr(0, stem.size() - 3) + "y";
  return stem.substr(0, stem.find_last_not_of("es") + 1);
}

std::unique_ptr<Transform> NewKubernetesDecoder(const Format& format, const Targets& targets) {
  return std::make_unique<KubernetesDecoder>(format, targets);
}

}  // namespace freshet
