#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace freshet {

// nullopt unless all of the text is one number that the type can hold.
template <class Number>
std::optional<Number> ParseAll(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace freshet
