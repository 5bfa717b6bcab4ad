// The running value of one aggregate in one group. Values come and go in any order, so within a
// step a count may pass below zero; results are read between steps.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "dbsp/fold.h"
#include "dbsp/zset.h"

namespace freshet::dbsp {

class Accumulator {
 public:
  // If `distinct`, it folds each value once, in its least spelling. If `only_grows`, no weight is
  // negative.
  static std::unique_ptr<Accumulator> For(Fold fold, bool distinct = false,
                                          bool only_grows = false);

  virtual ~Accumulator() = default;
  virtual void Add(const Value& value, Weight weight) = 0;
  // nullopt on failure, with the reason in `failure`.
  virtual std::optional<Value> Result(std::string& failure) = 0;
  // How many values it keeps.
  virtual size_t size() const { return 0; }
};

}  // namespace freshet::dbsp
