// A column of a sink's table: its type, and how a Value is written to it.
#pragma once

#include <optional>
#include <string>

#include "dbsp/value/value.h"
#include "expr/status.h"

namespace freshet::postgres {

// The narrowest column type that holds the values of both, unchanged. Each is named by a Type:
// kNull holds nothing, and kObject, which is jsonb, anything.
Type Holding(Type a, Type b);
std::string_view SqlTypeOf(Type type);

struct TargetColumn {
  std::string type;        // As SQL names it.
  std::string loose_type;  // With no length or scale, so that a cast to it cuts nothing off.
  bool is_array = false;
  bool is_json = false;  // Or an array of it.
  bool is_own = false;   // Freshet made it, and so may widen or drop it.

  std::optional<Type> OwnType() const;  // Unless the user has chosen its type.
  // Adds an element to the literal of a text[], which the caller closes.
  absl::Status Append(const Value& cell, std::string& array) const;
};

}  // namespace freshet::postgres
