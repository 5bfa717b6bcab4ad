// A double holds 15 digits for sure. A column that keeps more takes its number from the text.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "dbsp/value/field_path.h"
#include "pipeline/spec/spec.h"

namespace freshet {

class WideColumns {
 public:
  WideColumns() = default;
  explicit WideColumns(const TableSpec& table) {
    for (const Column& column : table.columns) {
      if (!column.NeedsDigits()) continue;
      paths_.emplace_back(column.path.LeadingNames());
      for (size_t part = 0; part < table.key.size(); ++part) {
        if (column.IsAt(table.key[part])) key_parts_.push_back(part);
      }
    }
  }

  bool empty() const { return paths_.empty(); }
  std::span<const size_t> key_parts() const { return key_parts_; }  // Their positions in the key.

  // `written` gives the same document, with fractions as text.
  void RestoreDigits(Value& doc, const std::function<const Value&()>& written) const {
    for (const FieldPath& path : paths_) {
      const Value* number = path.Find(doc);
      if (number == nullptr || !number->is_double()) continue;
      if (const Value* digits = path.Find(written())) *path.Edit(doc) = *digits;
    }
  }

 private:
  std::vector<FieldPath> paths_;
  std::vector<size_t> key_parts_;
};

}  // namespace freshet
