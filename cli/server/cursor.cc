#include "cli/server/cursor.h"

#include <absl/strings/escaping.h>

#include "expr/json/writer.h"
#include "pipeline/durable/codec.h"
#include "pipeline/live/typed_key.h"

namespace freshet::cli::server {

std::string CursorAfter(const live::Board::Reading& page) {
  const Value& packed = page.rows.runs.back().back().key;
  const Value key = page.keyed ? Value::List(KeyParts(packed)) : packed;
  if (live::IsExactAsJson(key)) return ToJson(key);
  durable::Encoder encoder;
  encoder.Append(key);
  return "~" + absl::WebSafeBase64Escape(std::string(encoder.bytes()));
}

absl::StatusOr<std::optional<live::Board::Cursor>> CursorIn(const Request& request) {
  const std::optional<std::string> text = request.Parameter("after");
  if (!text) return std::nullopt;
  if (!text->starts_with('~')) {
    ASSIGN_OR_RETURN(const std::optional<Value> written, request.JsonParameter("after"));
    return live::Board::Cursor{written.value_or(kNull)};
  }
  if (std::string bytes; absl::WebSafeBase64Unescape(text->substr(1), &bytes)) {
    std::string_view rest = bytes;
    const std::optional<Value> key = durable::Decoder().Take(rest);
    if (key && rest.empty()) return live::Board::Cursor{*key, true};
  }
  return Invalid("after starts with ~, but is not as a Link header gave it");
}

}  // namespace freshet::cli::server
