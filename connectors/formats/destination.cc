#include "connectors/formats/destination.h"

namespace freshet {

Destination::Destination(const Target& target)
    : name(Value::Text(target.name)),
      takes_all(target.name == kEveryTable),
      table(target.table),
      spec(target.spec),
      wide_columns(spec == nullptr ? WideColumns() : WideColumns(*spec)) {}

std::vector<Destination> Destination::Of(const Targets& targets) {
  if (targets.empty()) return {Destination({kEveryTable})};
  return {targets.begin(), targets.end()};
}

const Projection& Destination::NeededIn(std::span<const Projection* const> needed) const {
  static const Projection kWhole;
  return spec == nullptr ? kWhole : *needed[table];
}

const Column* DeclaredColumn(const TableSpec* table, const Value& field) {
  if (table == nullptr) return nullptr;
  for (const Column& column : table->columns) {
    if (column.path.segments().size() != 1) continue;
    const Value& name = column.path.segments()[0].selectors[0].name;
    if (IsAnyCase(name) ? EqualInAnyCase(Unmarked(name), Unmarked(field))
                        : name.as_text() == Unmarked(field))
      return &column;
  }
  return nullptr;
}

void MarkUnreadable(Record& record, const absl::Status& cause) {
  const bool is_blank = record.raw.find_first_not_of(" \t\r") == std::string_view::npos;
  record.kind = is_blank ? Record::kNothing : Record::kUnreadable;
  record.problem = MessageOf(cause);
}

}  // namespace freshet
