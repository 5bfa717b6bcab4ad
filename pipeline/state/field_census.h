// The names of the top-level fields that some documents have, in the order first seen.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "dbsp/value/shape.h"

namespace freshet {

class FieldCensus {
 public:
  explicit FieldCensus(std::vector<std::string> first = {})
      : names_(std::move(first)), known_(names_.begin(), names_.end()) {}

  void Note(const Value& doc) {
    if (std::exchange(last_shape_, doc.shape().id()) == doc.shape().id()) return;
    for (const Value& name : doc.shape().names()) {
      if (known_.emplace(name.as_text()).second) names_.emplace_back(name.as_text());
    }
  }
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::set<std::string> known_;
  uint64_t last_shape_ = 0;
};

}  // namespace freshet
