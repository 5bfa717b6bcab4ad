#include "pipeline/spec/heading.h"

#include <algorithm>

#include "dbsp/value/shape.h"
#include "expr/json/writer.h"
#include "pipeline/spec/spec.h"

namespace freshet {
namespace {

void AddField(Heading::Field field, Heading& heading) {
  if (!field.path.IsPlain() || field.path.segments().size() != 1) return;
  field.name = Unmarked(field.path.segments()[0].selectors[0].name);
  if (std::ranges::count(heading.fields, field.name, &Heading::Field::name) == 0)
    heading.fields.push_back(std::move(field));
}

// A pipeline has known fields if its last change of shape names them all.
Heading HeadingOfPlan(const plan::Plan& plan) {
  if (plan.As<plan::Select>() != nullptr || plan.As<plan::Distinct>() != nullptr ||
      plan.As<plan::Top>() != nullptr || plan.As<plan::ClockSelect>() != nullptr)
    return HeadingOfPlan(*plan.inputs[0]);
  Heading heading;
  const auto add = [&](std::string_view name) {
    AddField({.path = expr::Path::Field(name)}, heading);
    heading.open = false;
  };
  if (const auto* project = plan.As<plan::Project>();
      project != nullptr && project->document->IsRecord()) {
    for (const expr::Key& key : project->document->keys) add(key.name.as_text());
  } else if (const auto* group = plan.As<plan::Group>()) {
    for (const auto& [name, part] : group->by) add(name);
    for (const plan::Group::Aggregate& aggregate : group->aggregates) add(aggregate.name);
  }
  return heading;
}

void AddFieldsOfKey(Heading& heading) {
  for (size_t i = 0; heading.open && i < heading.key.size(); ++i)
    AddField({.path = heading.key[i], .only_in_key = true}, heading);
}

}  // namespace

Heading HeadingOfTable(const TableSpec& table) {
  Heading heading{.open = !table.closed, .declared = !table.columns.empty(), .key = table.key};
  for (const Column& column : table.columns)
    AddField({"", column.path, column.in_sql, column.element}, heading);
  AddFieldsOfKey(heading);
  return heading;
}

Heading HeadingOfView(const ViewSpec& view) {
  Heading heading = view.heading ? *view.heading : HeadingOfPlan(*view.plan);
  if (!view.null_is_a_key) heading.key = view.key;  // A padded row would seem to have a null one.
  AddFieldsOfKey(heading);
  return heading;
}

Heading Spec::HeadingOf(const std::string& name) const {
  const TableSpec* table = FindTable(name);
  return table != nullptr ? HeadingOfTable(*table) : HeadingOfView(*FindView(name));
}

std::optional<std::string> WarningFor(const ColumnUse& use,
                                      const std::vector<std::string>& fields) {
  const std::string_view name = Unmarked(use.name);
  const auto is_it = [&](const std::string& field) {
    return IsAnyCase(use.name) ? EqualInAnyCase(field, name) : field == name;
  };
  if (fields.empty() || std::ranges::any_of(fields, is_it)) return std::nullopt;
  return Cat(use.place.ToString(), ": no document of ", Quote(use.relation),
             " has had this field, so it is NULL: ", UnknownName("column", name, fields),
             IsAnyCase(use.name)
                 ? ""
                 : " Double quotes mark a name in exactly that case; text goes in single ones.");
}

}  // namespace freshet
