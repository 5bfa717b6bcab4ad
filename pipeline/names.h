// Tables, views and stages share one set of names, of which Freshet keeps some for itself.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "expr/located.h"

namespace freshet {

// A name that no user can give: of a channel, of a query's view, or of a stage, table or view that
// a command has made for itself.
inline bool IsInternalName(std::string_view name) { return name.starts_with('_'); }

inline constexpr const char* kErrorsChannel = "_errors";
inline constexpr const char* kStatsChannel = "_stats";
inline bool IsChannel(std::string_view name) {
  return name == kErrorsChannel || name == kStatsChannel;
}

// The view of a statement that is answered once, and its parts.
inline constexpr const char* kQueryView = "_query";
inline bool IsQuery(std::string_view view) { return view.starts_with(kQueryView); }

// Refuses a name that no table, view or stage may have, or that is among `taken`.
absl::Status CheckNewName(const std::string& name, const std::vector<std::string>& taken);
absl::Status CheckNewName(const Located& name, const std::vector<std::string>& taken);

}  // namespace freshet
