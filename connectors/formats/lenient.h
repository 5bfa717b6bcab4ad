// For reading what another system has sent, where a value of the wrong type counts as empty.
#pragma once

#include <span>
#include <string_view>

#include "dbsp/value/value.h"

namespace freshet {

inline std::string_view TextOf(const Value& value) {
  return value.is_text() ? value.as_text() : "";
}
inline std::span<const Value> ItemsOf(const Value& value) {
  return value.is_list() ? value.items() : std::span<const Value>();
}

}  // namespace freshet
