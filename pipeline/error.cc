#include "pipeline/error.h"

#include <absl/strings/escaping.h>

#include <array>

#include "dbsp/fault.h"
#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

constexpr const char* kSpecPayload = "freshet/spec-error";

std::string ViewInWords(std::string_view view) {
  if (!view.starts_with(kTableViewPrefix)) return Cat("view ", Quote(view));
  return Cat("the sinks' copy of table ", Quote(view.substr(kTableViewPrefix.size())));
}

}  // namespace

std::string_view KindName(ErrorKind kind) {
  constexpr std::array<std::string_view, 7> kNames = {
      "spec", "invalid-document", "join", "aggregation", "operator", "plugin", "late"};
  return kNames[static_cast<size_t>(kind)];
}

Value Error::AsLabel() const {
  return Value::List({Value::Int(static_cast<int64_t>(kind)), Value::Text(stage), Value::Text(op),
                      Value::Text(file), Value::Int(line)});
}

Error Error::FromFault(const Value& fault, int64_t copies) {
  const Value& label = fault[dbsp::kFaultLabel];
  return {.kind = static_cast<ErrorKind>(label[0].as_int()),
          .stage = std::string(label[1].as_text()),
          .op = std::string(label[2].as_text()),
          .key = fault[dbsp::kFaultKey],
          .message = std::string(fault[dbsp::kFaultMessage].as_text()),
          .file = std::string(label[3].as_text()),
          .line = label[4].as_int(),
          .record = fault[dbsp::kFaultRow],
          .copies = copies};
}

Value Error::ToValue() const {
  Value fields = MakeObject({{"kind", Value::Text(KindName(kind))}});
  const auto add = [&](std::string_view name, const Value& value) {
    if (value.is_text() && !IsUtf8(value.as_text())) {
      const std::string encoded = absl::Base64Escape(std::string(value.as_text()));
      fields.Set(Value::Text(Cat(name, "_base64")), Value::Text(encoded));
    } else if (!value.is_null() && !(value.is_text() && value.as_text().empty())) {
      fields.Set(Value::Text(name), value);
    }
  };
  add("stage", Value::Text(stage));
  add("operator", Value::Text(op));
  add("key", key);
  add("message", Value::Text(message));
  add("file", Value::Text(file));
  add("line", line == 0 ? kNull : Value::Int(line));
  add("record", record);
  return fields;
}

std::vector<std::string> Error::FieldNames() {
  return {"kind", "stage", "operator", "key", "message", "file", "line", "record", "record_base64"};
}

std::string Error::ToString() const {
  std::string text = file.empty() ? "" : Cat(file, ":", line, ": ");
  if (kind == ErrorKind::kInvalidDocument) {
    text += "invalid document";
  } else {
    text += Cat(KindName(kind), kind == ErrorKind::kLate ? " row" : " error");
  }
  const char* owner = op.empty() ? " for table " : " in view ";
  if (!stage.empty() && !IsInternalName(stage))
    text += Cat(is_of_stage ? " in stage " : owner, Quote(stage));
  if (stage.starts_with(kTableViewPrefix)) text += Cat(" in ", ViewInWords(stage));
  if (!op.empty()) text += Cat(", ", op);
  if (!key.is_null()) {
    text += Cat(", key ", Excerpt(key));
  } else if (record.is_object()) {
    text += Cat(", document ", Excerpt(record));
  }
  return Cat(text, ": ", message);
}

std::string SharedKeyWarning(std::string_view view, const Value& key) {
  return Cat(ViewInWords(view), " has several documents with the key ", Excerpt(key),
             "; the one added last shows");
}

absl::Status SpecError(const absl::Status& cause) {
  absl::Status marked = cause;
  marked.SetPayload(kSpecPayload, absl::Cord());
  return marked;
}

bool IsSpecError(const absl::Status& status) { return status.GetPayload(kSpecPayload).has_value(); }

}  // namespace freshet
