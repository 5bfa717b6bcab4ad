// Reads a setting of a table, a view, a stage or an operator, which may have been left out.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "expr/located.h"

namespace freshet {

absl::StatusOr<bool> FlagIn(const Located& owner, std::string_view key);  // False if it is missing.
// A list's items; anything else counts as one.
std::span<const Located> ListIn(const Located& owner, std::string_view key);
// Empty if it is missing or null. `holds` ends the refusal "KEY must be a map ...".
absl::StatusOr<Located> MapIn(const Located& owner, std::string_view key, std::string_view holds);

struct Input {
  Located alias;  // What a view calls it.
  Located name;
};

// From a name, a list of names, or a map from aliases to names. A list may hold such maps.
std::vector<Input> InputsIn(const Located* written);

}  // namespace freshet
