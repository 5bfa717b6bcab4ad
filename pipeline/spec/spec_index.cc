#include "pipeline/spec/spec_index.h"

#include <span>

#include "pipeline/text_list.h"

namespace freshet {

SpecIndex::SpecIndex(const Spec& spec)
    : spec_(spec),
      names_(spec.RelationNames()),
      composites_(KeysOf(spec.outputs)),
      plugins_(spec.PluginNames()) {}

std::optional<std::string> SpecIndex::Find(const std::string& name, bool any_case) const {
  if (const std::optional<std::string> composite = composites_.Find(name, any_case)) {
    const std::string& output = spec_.outputs.at(*composite);
    if (names_.contains(output)) return output;
  }
  return names_.Find(name, any_case);
}

Heading SpecIndex::HeadingOf(const std::string& name) {
  for (const TableSpec& table : std::span(spec_.tables).subspan(tables_.all().size()))
    tables_.Add(table.name);
  if (const std::optional<size_t> table = tables_.PositionOf(name))
    return HeadingOfTable(spec_.tables[*table]);
  for (const ViewSpec& view : std::span(spec_.views).subspan(views_.all().size()))
    views_.Add(view.name);
  return HeadingOfView(spec_.views[views_.PositionOf(name).value()]);
}

}  // namespace freshet
