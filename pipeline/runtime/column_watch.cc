#include "pipeline/runtime/column_watch.h"

namespace freshet {

ColumnWatch::ColumnWatch(const Intake& table, std::vector<ColumnUse> uses)
    : table_(&table), unseen_(std::move(uses)) {
  std::erase_if(unseen_, [&](const ColumnUse& use) { return use.relation != table.spec().name; });
  if (unseen_.empty()) needed_ = Projection(table.needed());
}

void ColumnWatch::Look(const Value& doc) {
  constexpr int64_t kWholeDocuments = 10'000;
  // A document that is cut down has null for what it lacked.
  const bool whole = needed_.all();
  if (whole && documents_ < kWholeDocuments) census_.Note(doc);
  std::erase_if(unseen_, [&](const ColumnUse& use) {
    const Value* field = doc.Find(use.name);
    return field != nullptr && (whole || !field->is_null());
  });
  if (++documents_ == kWholeDocuments || unseen_.empty()) needed_ = Projection(table_->needed());
}

std::vector<std::string> ColumnWatch::TakeWarnings() {
  std::vector<std::string> warnings;
  if (documents_ == 0 || unseen_.empty()) return warnings;
  for (const ColumnUse& use : std::exchange(unseen_, {})) {
    if (std::optional<std::string> warning = WarningFor(use, census_.names()))
      warnings.push_back(*warning);
  }
  needed_ = Projection(table_->needed());
  return warnings;
}

}  // namespace freshet
