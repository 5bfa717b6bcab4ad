// JSON text for changes and expected answers, spelled as Freshet spells it but by none of its code.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::suites {

// An exact decimal: 12.50 is {1250, 2}.
struct Fixed {
  int64_t units;
  int places;
};

class Json {
 public:
  template <std::integral Number>
  Json(Number number) : text_(std::to_string(number)) {}
  Json(bool truth) : text_(truth ? "true" : "false") {}
  Json(Fixed number);
  Json(std::string_view text);  // With no control characters.
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  template <class T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Raw("null")) {}

  static Json Raw(std::string text);

  const std::string& text() const { return text_; }

 private:
  Json() = default;

  std::string text_;
};

struct JsonField {
  std::string_view name;
  Json value;
};

Json Object(std::initializer_list<JsonField> fields);
Json List(const std::vector<Json>& items);
// The fields of one object, then those of another. Neither is empty.
Json operator+(const Json& first, const Json& second);

// With zeros before it, to this many digits.
std::string Padded(int64_t number, size_t digits);

}  // namespace freshet::suites
