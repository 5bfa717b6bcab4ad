#include "pipeline/sql/catalog.h"

#include <algorithm>

#include "dbsp/value/shape.h"

namespace freshet::sql {

Catalog Catalog::Of(const Spec& spec) {
  Catalog catalog{.names = spec.TableNames(),
                  .plugins = spec.PluginNames(),
                  .describe = [&spec](const std::string& name) { return spec.HeadingOf(name); }};
  std::ranges::copy(spec.ViewNames(), std::back_inserter(catalog.names));
  catalog.AddOtherNames(spec.outputs);
  return catalog;
}

void Catalog::AddOtherNames(const std::map<std::string, std::string>& more) {
  for (const auto& [other, own] : more) {
    if (std::ranges::count(names, own) != 0) other_names.emplace(other, own);
  }
}

std::optional<std::string> Catalog::Find(const std::string& name, bool any_case) const {
  for (const auto& [other, own] : other_names) {
    if (other == name || (any_case && EqualInAnyCase(other, name))) return own;
  }
  if (std::ranges::count(names, name) != 0) return name;
  const auto other = std::ranges::find_if(
      names, [&](const std::string& each) { return EqualInAnyCase(each, name); });
  return any_case && other != names.end() ? std::optional(*other) : std::nullopt;
}

}  // namespace freshet::sql
