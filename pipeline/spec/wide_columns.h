// A double holds 15 digits for sure. A column that keeps more takes its number from the text.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "dbsp/value/field_path.h"
#include "pipeline/spec/spec.h"

namespace freshet {

class WideColumns {
 public:
  WideColumns() = default;
  explicit WideColumns(const TableSpec& table) : key_size_(table.key.size()) {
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
      if (number == nullptr || !HasDouble(*number)) continue;
      if (const Value* digits = path.Find(written())) *path.Edit(doc) = *digits;
    }
  }

  // The same for a packed key that came with a change. In a table that declares no key, each part
  // that is a number keeps its digits, so that a key is the same whichever columns are declared.
  void RestoreKeyDigits(Value& key, const std::function<const Value&()>& written) const {
    const size_t size = KeyParts(key).size();
    if (key_size_ != 0 && size != key_size_) return;
    for (size_t part = 0; part < size; ++part) {
      if (!HasDouble(KeyParts(key)[part])) continue;
      if (key_size_ != 0 && std::ranges::count(key_parts_, part) == 0) continue;
      const Value& digits = KeyParts(written())[part];
      Value& number = key.is_list() ? key.Edit()[part] : key;
      if (key_size_ != 0) {
        number = digits;
      } else if (const auto exact = Decimal::Parse(digits.is_text() ? digits.as_text() : "")) {
        number = Value::Of(*exact);
      }
    }
  }

 private:
  static bool HasDouble(const Value& value) {
    return value.is_list() ? std::ranges::any_of(value.items(), HasDouble) : value.is_double();
  }

  size_t key_size_ = 0;
  std::vector<FieldPath> paths_;
  std::vector<size_t> key_parts_;
};

}  // namespace freshet
