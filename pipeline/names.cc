#include "pipeline/names.h"

#include <algorithm>

#include "expr/json/writer.h"

namespace freshet {

absl::Status CheckNewName(const std::string& name, const std::vector<std::string>& taken) {
  if (IsChannel(name))
    return Invalid("the name ", Quote(name), " is reserved: it would shadow the built-in channel");
  if (name.empty() || IsInternalName(name) || name.find("::") != name.npos)
    return Invalid("the name ", Quote(name),
                   " is empty, starts with `_` or holds `::`; those are reserved");
  if (std::ranges::count(taken, name) != 0)
    return Invalid("the name ", Quote(name),
                   " is taken; tables, views and stages share one set of names");
  return absl::OkStatus();
}

absl::Status CheckNewName(const Located& name, const std::vector<std::string>& taken) {
  const absl::Status verdict = CheckNewName(name.text, taken);
  return verdict.ok() ? verdict : name.Refuse(MessageOf(verdict));
}

}  // namespace freshet
