// The types that CSV bodies have given to the columns of tables' keys. Left to itself, each body
// would settle them anew, and `100` could be a number in one and text, another key, in the next.
#pragma once

#include <algorithm>
#include <mutex>

#include "connectors/formats/format.h"

namespace freshet::cli::server {

class CsvKeys {
 public:
  std::shared_ptr<CsvOptions::Settled> Copy() const {
    const std::scoped_lock lock(mutex_);
    return std::make_shared<CsvOptions::Settled>(types_);
  }

  void Learn(const CsvOptions::Settled& of_body, const Spec& spec) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [place, type] : of_body) {
      if (IsInKey(spec, place.first, place.second)) types_.emplace(place, type);
    }
  }

  // A table that is replaced keeps its rows, and so these types.
  void NoteRevision(const Spec& spec) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(types_, [&](const auto& each) {
      return !IsInKey(spec, each.first.first, each.first.second);
    });
  }

 private:
  static bool IsInKey(const Spec& spec, const std::string& table, const std::string& column) {
    const TableSpec* found = spec.FindTable(table);
    return found != nullptr && std::ranges::count(found->key, expr::Path::Field(column).ToString(),
                                                  &expr::Path::ToString) != 0;
  }

  mutable std::mutex mutex_;
  CsvOptions::Settled types_;
};

}  // namespace freshet::cli::server
