// A field within fields of many documents, found by slot numbers.
#pragma once

#include <vector>

#include "dbsp/value/shape.h"

namespace freshet {

class FieldPath {
 public:
  explicit FieldPath(const std::vector<Value>& names) : steps_(names.begin(), names.end()) {}

  // Null if the document lacks it, as is the next.
  const Value* Find(const Value& document) const {
    const Value* value = &document;
    for (auto step = steps_.begin(); step != steps_.end() && value != nullptr; ++step)
      value = step->Find(*value);
    return value;
  }

  // The same to write to, after copying what is shared on the way.
  Value* Edit(Value& document) const {
    Value* place = &document;
    for (const FieldReader& step : steps_) {
      const Value* field = step.Find(*place);
      if (field == nullptr) return nullptr;
      const size_t slot = field - place->items().data();
      place = &place->Edit()[slot];
    }
    return place;
  }

 private:
  std::vector<FieldReader> steps_;
};

}  // namespace freshet
