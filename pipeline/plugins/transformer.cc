#include "pipeline/plugins/transformer.h"

#include "expr/json/reader.h"
#include "expr/json/writer.h"

namespace freshet {

std::string Payload::Bytes() const {
  return is_bytes ? std::string(value.as_text()) : ToJson(value);
}

absl::StatusOr<Value> Payload::Document() const {
  return is_bytes ? ParseJson(value.as_text()) : value;
}

}  // namespace freshet
