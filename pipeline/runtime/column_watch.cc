#include "pipeline/runtime/column_watch.h"

namespace freshet {

ColumnWatch::ColumnWatch(const Intake& table, std::vector<ColumnUse> uses)
    : unseen_(std::move(uses)), cut_(table.needed()) {
  std::erase_if(unseen_, [&](const ColumnUse& use) { return use.relation != table.spec().name; });
}

void ColumnWatch::Look(const Value& doc) {
  // A document that is cut down has null for what it lacked.
  const bool whole = wants_whole();
  if (whole) census_.Note(doc);
  std::erase_if(unseen_, [&](const ColumnUse& use) {
    const Value* field = doc.Find(use.name);
    return field != nullptr && (whole || !field->is_null());
  });
  ++documents_;
}

std::vector<std::string> ColumnWatch::TakeWarnings() {
  std::vector<std::string> warnings;
  if (documents_ == 0 || unseen_.empty()) return warnings;
  for (const ColumnUse& use : std::exchange(unseen_, {})) {
    if (std::optional<std::string> warning = WarningFor(use, census_.names()))
      warnings.push_back(*warning);
  }

  return warnings;
}

}  // namespace freshet
