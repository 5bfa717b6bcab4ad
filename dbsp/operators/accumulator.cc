#include "dbsp/operators/accumulator.h"

#include <absl/container/btree_map.h>

#include "dbsp/value/exact_sum.h"

namespace freshet::dbsp {
namespace {

class Counter final : public Accumulator {
 public:
  void Add(const Value& /*value*/, Weight weight) override { AddWeight(count_, weight); }
  std::optional<Value> Result(std::string& /*failure*/) const override {
    return Value::Int(count_);
  }

 private:
  Weight count_ = 0;
};

class Summer final : public Accumulator {
 public:
  explicit Summer(Fold fold) : fold_(fold) {}

  void Add(const Value& value, Weight weight) override {
    if (value.is_number()) sum_.Add(value, weight);
    AddWeight(value.is_number() ? numbers_ : others_, weight);
  }

  std::optional<Value> Result(std::string& failure) const override {
    if (others_ == 0) {
      if (numbers_ == 0) return Value();
      if (fold_ == Fold::kMean) return Value::Double(sum_.Mean(numbers_));
      if (std::optional<Value> total = sum_.Total()) return total;
    }
    failure = others_ == 0 ? "the sum overflows" : "a value to be summed is not a number";
    if (fold_ == Fold::kSumOrReason) return Value::Text(failure);
    return std::nullopt;
  }

 private:
  ExactSum sum_;
  Weight numbers_ = 0;
  Weight others_ = 0;
  Fold fold_;
};

class Sorter final : public Accumulator {
 public:
  explicit Sorter(Fold fold) : fold_(fold) {}

  void Add(const Value& value, Weight weight) override {
    const auto entry = values_.try_emplace(value, 0).first;
    if (AddWeight(entry->second, weight) == 0) values_.erase(entry);
  }

  std::optional<Value> Result(std::string& /*failure*/) const override {
    if (fold_ == Fold::kLeast) return values_.empty() ? kNull : values_.begin()->first;
    if (fold_ == Fold::kGreatest) return values_.empty() ? kNull : values_.rbegin()->first;
    std::vector<Value> items;
    for (const auto& [value, copies] : values_) {
      if (fold_ == Fold::kList) {
        items.insert(items.end(), copies, value);
      } else if (items.empty() || !Equal(items.back(), value)) {
        items.push_back(value);
      }
    }
    return Value::List(items);
  }

  size_t size() const override { return values_.size(); }

 private:
  absl::btree_map<Value, Weight, SpelledLess> values_;
  Fold fold_;
};

}  // namespace

std::unique_ptr<Accumulator> Accumulator::For(Fold fold) {
  switch (fold) {
    case Fold::kCount:
      return std::make_unique<Counter>();
    case Fold::kSum:
    case Fold::kMean:
    case Fold::kSumOrReason:
      return std::make_unique<Summer>(fold);
    default:
      return std::make_unique<Sorter>(fold);
  }
}

}  // namespace freshet::dbsp
