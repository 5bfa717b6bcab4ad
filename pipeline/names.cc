#include "pipeline/names.h"

#include <absl/strings/ascii.h>

#include "expr/json/writer.h"

namespace freshet {

NameIndex::NameIndex(const std::vector<std::string>& names) {
  for (const std::string& name : names) Add(name);
}

void NameIndex::Add(const std::string& name) {
  positions_.try_emplace(name, all_.size());
  by_lower_case_.try_emplace(absl::AsciiStrToLower(name), all_.size());
  all_.push_back(name);
}

std::optional<size_t> NameIndex::PositionOf(const std::string& name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> NameIndex::Find(const std::string& name, bool any_case) const {
  if (contains(name)) return name;
  if (!any_case) return std::nullopt;
  const auto other = by_lower_case_.find(absl::AsciiStrToLower(name));
  return other == by_lower_case_.end() ? std::nullopt : std::optional(all_[other->second]);
}

absl::Status CheckNewName(const std::string& name, const NameIndex& taken) {
  if (IsChannel(name))
    return Invalid("the name ", Quote(name), " is reserved: it would shadow the built-in channel");
  if (name.empty() || IsInternalName(name) || name.find("::") != name.npos)
    return Invalid("the name ", Quote(name),
                   " is empty, starts with `_` or holds `::`; those are reserved");
  if (taken.contains(name))
    return Invalid("the name ", Quote(name),
                   " is taken; tables, views and stages share one set of names");
  return absl::OkStatus();
}

absl::Status CheckNewName(const Located& name, const NameIndex& taken) {
  const absl::Status verdict = CheckNewName(name.text, taken);
  return verdict.ok() ? verdict : name.Refuse(MessageOf(verdict));
}

}  // namespace freshet
