// Watches one table's documents for the columns that SQL views take on trust.
//
// Until it has seen them all, the first documents are built whole, so that a warning can give the
// nearest name. After those, a column is seen only when it has a value.
#pragma once

#include <string>
#include <vector>

#include "pipeline/state/field_census.h"
#include "pipeline/state/intake.h"

namespace freshet {

class ColumnWatch {
 public:
  ColumnWatch(const Intake& table, std::vector<ColumnUse> uses);

  // What sources have to build from now on.
  const Projection& needed() const { return wants_whole() ? whole_ : cut_; }
  void Note(const Change& change) {
    if (!unseen_.empty() && change.op != Change::kDelete && change.doc.is_object())
      Look(change.doc);
  }
  // For the columns not seen so far, if there have been documents. Each is given once.
  std::vector<std::string> TakeWarnings();

 private:
  static constexpr int64_t kWholeDocuments = 10'000;

  bool wants_whole() const { return !unseen_.empty() && documents_ < kWholeDocuments; }
  void Look(const Value& doc);

  std::vector<ColumnUse> unseen_;
  Projection whole_;
  Projection cut_;
  FieldCensus census_;
  int64_t documents_ = 0;
};

}  // namespace freshet
