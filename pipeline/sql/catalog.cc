#include "pipeline/sql/catalog.h"

#include "dbsp/value/shape.h"

namespace freshet::sql {

Catalog Catalog::Of(const Spec& spec) { return Of(std::make_shared<SpecIndex>(spec)); }

Catalog Catalog::Of(const std::shared_ptr<SpecIndex>& index) {
  return {.index = index,
          .describe = [index](const std::string& name) { return index->HeadingOf(name); }};
}

std::optional<std::string> Catalog::Find(const std::string& name, bool any_case) const {
  for (const auto& [other, own] : other_names) {
    if ((any_case ? EqualInAnyCase(other, name) : other == name) && index->names().contains(own))
      return own;
  }
  return index->Find(name, any_case);
}

}  // namespace freshet::sql
