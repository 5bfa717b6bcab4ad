#include "bench/suites/json.h"

namespace freshet::suites {

std::string Padded(int64_t number, size_t digits) {
  const std::string text = std::to_string(number);
  return text.size() < digits ? std::string(digits - text.size(), '0') + text : text;
}

Json::Json(Fixed number) : text_(Padded(std::abs(number.units), number.places + 1)) {
  if (number.places > 0) text_.insert(text_.size() - number.places, ".");
  if (number.units < 0) text_.insert(0, "-");
}

Json::Json(std::string_view text) : text_(text.size() + 2, '"') {
  text.copy(&text_[1], text.size());
  for (size_t i = text.size(); i > 0; --i) {
    if (text[i - 1] == '"' || text[i - 1] == '\\') text_.insert(i, "\\");
  }
}

Json Json::Raw(std::string text) {
  Json json;
  json.text_ = std::move(text);
  return json;
}

Json Object(std::initializer_list<JsonField> fields) {
  size_t size = 2;
  for (const auto& [name, value] : fields) size += name.size() + value.text().size() + 4;
  std::string text = "{";
  text.reserve(size);
  for (const auto& [name, value] : fields)
    text.append(text.size() > 1 ? ",\"" : "\"").append(name).append("\":").append(value.text());
  text += '}';
  return Json::Raw(std::move(text));
}

Json List(const std::vector<Json>& items) {
  std::string text = "[";
  for (const Json& item : items) text.append(text.size() > 1 ? "," : "").append(item.text());
  text += ']';
  return Json::Raw(std::move(text));
}

Json operator+(const Json& first, const Json& second) {
  std::string text = first.text();
  text.back() = ',';
  text.append(second.text(), 1);
  return Json::Raw(std::move(text));
}

}  // namespace freshet::suites
