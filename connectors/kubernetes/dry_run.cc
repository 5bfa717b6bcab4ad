#include <unistd.h>

#include "connectors/formats/cdc/decoders.h"
#include "connectors/kubernetes/sink.h"
#include "dbsp/value/field_path.h"
#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/runtime/descriptor.h"
#include "pipeline/spec/operator/objects.h"

namespace freshet::kubernetes {
namespace {

Value WithoutSecretData(Value secret) {
  for (const char* field : {"data", "stringData"}) {
    Value data = FieldOf(secret, field);
    if (data.is_null()) continue;
    if (!data.is_object()) data = MakeObject({});
    std::ranges::fill(data.Edit(), Value::Text("***"));
    secret.Set(Value::Text(field), std::move(data));
  }
  // `kubectl apply` leaves a copy of the whole object in an annotation.
  const Value applied = Value::Text("kubectl.kubernetes.io/last-applied-configuration");
  if (Value* copy =
          FieldPath({Value::Text("metadata"), Value::Text("annotations"), applied}).Edit(secret))
    *copy = Value::Text("***");
  return secret;
}

class DryRunSink final : public Sink {
 public:
  explicit DryRunSink(SinkOptions options) : options_(std::move(options)) {}

  absl::Status Write(const StepResult& result) override {
    step_ = result.step;
    std::string lines;
    for (const ViewChange& change : result.views) {
      for (const Delta& delta : change.deltas.deletes)
        lines += LineOf(options_.patches ? "unpatch" : "delete", delta.doc);
      for (const Delta& delta : change.deltas.upserts)
        lines += LineOf(options_.patches ? "patch" : "update", delta.doc);
    }
    return WriteAll(STDOUT_FILENO, lines);
  }

  int64_t acknowledged_step() const override { return step_; }

 private:
  std::string LineOf(std::string_view op, const Value& doc) const {
    const bool is_secret = KubernetesStem(options_.resource.kind) == KubernetesStem("Secret");
    return ToJson(MakeObject({{"step", Value::Int(step_)},
                              {"op", Value::Text(op)},
                              {"resource", Value::Text(options_.resource.ToString())},
                              {"namespace", MetadataOf(doc, "namespace")},
                              {"name", MetadataOf(doc, "name")},
                              {"doc", is_secret ? WithoutSecretData(doc) : doc}})) +
           "\n";
  }

  const SinkOptions options_;
  int64_t step_ = 0;
};

}  // namespace

std::unique_ptr<Sink> NewDryRunSink(SinkOptions options) {
  return std::make_unique<DryRunSink>(std::move(options));
}

}  // namespace freshet::kubernetes
