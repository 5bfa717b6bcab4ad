#include "pipeline/plugins/in_process.h"

#include <algorithm>

#include "expr/json/writer.h"
#include "pipeline/plugins/field_watch.h"
#include "pipeline/plugins/own_settings.h"
#include "pipeline/text_list.h"

namespace freshet {
namespace {

std::vector<InProcessTransformer>& Registered() {
  static std::vector<InProcessTransformer> all = BuiltInTransformers();
  return all;
}

const InProcessTransformer* FindRegistered(const std::string& name) {
  const auto found = std::ranges::find(Registered(), name, &InProcessTransformer::name);
  return found == Registered().end() ? nullptr : &*found;
}

class FunctionTransformer final : public Transformer {
 public:
  FunctionTransformer(PluginMetadata metadata, TransformFunction function, bool is_thread_safe,
                      std::vector<expr::Path> fields, Notify notify)
      : metadata_(std::move(metadata)),
        function_(std::move(function)),
        is_thread_safe_(is_thread_safe),
        watch_(std::move(fields), std::move(notify)) {}

  PluginMetadata metadata() const override { return metadata_; }
  absl::Status Health() override { return absl::OkStatus(); }

  void Transform(const Attempt& attempt) override {
    std::unique_lock turn(mutex_, std::defer_lock);
    if (!is_thread_safe_) turn.lock();
    std::vector<Value> outputs;
    for (size_t i = 0; i < attempt.requests.size(); ++i) {
      outputs.clear();
      AnswerOne(attempt.requests[i].payload, outputs, attempt.answers[i]);
    }
  }

 private:
  void AnswerOne(const Payload& payload, std::vector<Value>& outputs, Answer& answer) {
    const Value parsed = payload.is_bytes ? payload.Document().value_or(kNull) : kNull;
    const bool is_json = parsed.has_items();
    const Value& doc = is_json ? parsed : payload.value;
    watch_.Note(doc);
    if (const absl::Status status = function_(doc, outputs); !status.ok()) {
      answer = Answer::Not(absl::IsUnavailable(status) ? Answer::kFailed : Answer::kRefused,
                           MessageOf(status));
      return;
    }
    for (Value& output : outputs) {
      const bool is_line = payload.is_bytes && !is_json && output.is_text();
      answer.outputs.push_back({std::move(output), is_line});
    }
  }

  PluginMetadata metadata_;
  TransformFunction function_;
  bool is_thread_safe_;
  FieldWatch watch_;
  std::mutex mutex_;
};

absl::StatusOr<PluginRecipe> InProcessRecipe(const PluginSpec& entry, const Settings& settings) {
  std::string name = entry.name;
  RETURN_IF_ERROR(settings.Read("name", name));
  const InProcessTransformer* known = FindRegistered(name);
  if (known == nullptr)
    return entry.entry.Refuse(UnknownName("in-process transformer", name, InProcessNames()),
                              " The setting `name` says which it is");
  if (const Located* version = settings.Find("version");
      version != nullptr && version->text != known->version)
    return version->Refuse(Quote(name), " has the version ", known->version);
  ASSIGN_OR_RETURN(const Located own, ReadOwnSettings(entry, settings, known->settings));
  RETURN_IF_ERROR(own.ExpectSettings(Cat("the transformer ", Quote(name)), known->settings));
  ASSIGN_OR_RETURN(const TransformFunction function, known->make(Settings(own)));
  std::vector<expr::Path> fields;
  if (known->hides_fields) {
    ASSIGN_OR_RETURN(fields, ReadFieldsToEdit(Settings(own)));
  }

  PluginRecipe recipe{InProcessMetadata(name), own.ToValue(), own.ToValue()};
  for (const std::string& secret : known->secrets) {
    const Located* given = own.Find(secret);
    if (given == nullptr) continue;
    if (given->is_null())
      return given->Refuse(secret, " has no value; give it one, or leave it out");
    recipe.shown_settings.Set(Value::Text(secret), Value::Text(kRedacted));
  }
  recipe.open = [metadata = recipe.metadata, function, fields,
                 is_thread_safe = known->is_thread_safe](const Notify& notify) {
    return std::make_unique<FunctionTransformer>(metadata, function, is_thread_safe, fields,
                                                 notify);
  };
  return recipe;
}

}  // namespace

absl::Status RegisterTransformer(InProcessTransformer transformer) {
  if (FindRegistered(transformer.name) != nullptr)
    return absl::AlreadyExistsError(
        Cat("there is a transformer named ", Quote(transformer.name), " already"));
  Registered().push_back(std::move(transformer));
  return absl::OkStatus();
}

std::vector<std::string> InProcessNames() {
  return TextsOf(Registered(), &InProcessTransformer::name);
}

PluginMetadata InProcessMetadata(const std::string& name) {
  return {PluginKind::kTransformer, name, FindRegistered(name)->version, {"in process"}};
}

PluginType InProcessType() { return {KeysOfOwnSettings(), InProcessRecipe}; }

}  // namespace freshet
