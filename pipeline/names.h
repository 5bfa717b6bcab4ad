// Tables, views and stages share one set of names, of which Freshet keeps some for itself.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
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

// The view that stands for a table where a sink reads it.
inline constexpr std::string_view kTableViewPrefix = "_table ";
inline std::string ViewOfTable(const std::string& table) {
  return std::string(kTableViewPrefix) + table;
}

// A list of names, in which one is found in expected O(1). Of several that match, the first is.
class NameIndex {
 public:
  NameIndex() = default;
  explicit NameIndex(const std::vector<std::string>& names);

  void Add(const std::string& name);

  const std::vector<std::string>& all() const { return all_; }  // In the order of Add().
  bool contains(const std::string& name) const { return positions_.contains(name); }
  std::optional<size_t> PositionOf(const std::string& name) const;
  // The name itself; or else, with `any_case`, one that differs only in the case of ASCII letters.
  std::optional<std::string> Find(const std::string& name, bool any_case) const;

 private:
  std::vector<std::string> all_;
  std::unordered_map<std::string, size_t> positions_;
  std::unordered_map<std::string, size_t> by_lower_case_;
};

// Refuses a name that no table, view or stage may have, or that is among `taken`.
absl::Status CheckNewName(const std::string& name, const NameIndex& taken);
absl::Status CheckNewName(const Located& name, const NameIndex& taken);

}  // namespace freshet
