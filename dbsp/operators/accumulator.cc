#include "dbsp/operators/accumulator.h"

#include <absl/container/btree_map.h>
#include <absl/strings/str_cat.h>

#include <algorithm>

#include "dbsp/bag.h"
#include "dbsp/value/exact_sum.h"
#include "dbsp/value/moments.h"

namespace freshet::dbsp {
namespace {

class Counter final : public Accumulator {
 public:
  void Add(const Value& /*value*/, Weight weight) override { AddWeight(count_, weight); }
  std::optional<Value> Result(std::string& /*failure*/) override { return Value::Int(count_); }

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

  std::optional<Value> Result(std::string& failure) override {
    if (others_ == 0) {
      if (numbers_ == 0) return Value();
      if (fold_ == Fold::kMean) return Value::Double(sum_.Mean(numbers_));
      if (auto total = fold_ == Fold::kWideSum ? sum_.WideTotal() : sum_.Total()) return total;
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

class Spreader final : public Accumulator {
 public:
  explicit Spreader(Fold fold) : fold_(fold) {}

  void Add(const Value& value, Weight weight) override { moments_.Add(value, weight); }

  std::optional<Value> Result(std::string& failure) override {
    std::optional<Value> spread =
        moments_.Spread(fold_ == Fold::kVariance || fold_ == Fold::kDeviation,
                        fold_ == Fold::kDeviation || fold_ == Fold::kWholeDeviation);
    if (!spread) failure = "the variance overflows";
    return spread;
  }

 private:
  Moments moments_;
  Fold fold_;
};

// A heap of changes, with the extreme on top. A push mostly touches only the heap's end, where a
// tree would miss the cache at every level. A deletion is pushed too, and cancels when it reaches
// the top or when the heap is compacted, which keeps it within a constant factor of its values.
class Extreme final : public Accumulator {
 public:
  explicit Extreme(Fold fold) : sign_(fold == Fold::kGreatest ? 1 : -1) {}

  void Add(const Value& value, Weight weight) override {
    heap_.push_back({value, weight});
    std::ranges::push_heap(heap_, Below());
    if (weight < 0) ++deletions_;
    if (heap_.size() > 16 && (heap_.size() > 8 * compacted_size_ || 3 * deletions_ > heap_.size()))
      Compact();
  }

  std::optional<Value> Result(std::string& /*failure*/) override {
    while (!heap_.empty()) {
      Row top = Pop();
      while (!heap_.empty() && Identical(heap_.front().doc, top.doc))
        AddWeight(top.weight, Pop().weight);
      if (top.weight == 0) continue;
      heap_.push_back(top);
      std::ranges::push_heap(heap_, Below());
      return top.doc;
    }
    return Value();
  }

  size_t size() const override { return heap_.size(); }

 private:
  struct Order {
    int sign;
    bool operator()(const Row& a, const Row& b) const {
      return sign * CompareSpelled(a.doc, b.doc) < 0;
    }
  };
  Order Below() const { return {sign_}; }

  Row Pop() {
    std::ranges::pop_heap(heap_, Below());
    Row top = std::move(heap_.back());
    heap_.pop_back();
    return top;
  }

  void Compact() {
    Consolidate(heap_);
    if (sign_ > 0) std::ranges::reverse(heap_);  // A sorted array is a heap.
    heap_.shrink_to_fit();
    compacted_size_ = heap_.size();
    deletions_ = 0;
  }

  ZSet heap_;
  size_t compacted_size_ = 0;
  size_t deletions_ = 0;
  int sign_;
};

// With no deletes, the values that have lost can be forgotten.
class RunningExtreme final : public Accumulator {
 public:
  explicit RunningExtreme(Fold fold) : sign_(fold == Fold::kGreatest ? 1 : -1) {}

  void Add(const Value& value, Weight /*weight*/) override {
    if (!best_ || sign_ * CompareSpelled(value, *best_) > 0) best_ = value;
  }
  std::optional<Value> Result(std::string& /*failure*/) override { return best_.value_or(kNull); }

 private:
  std::optional<Value> best_;
  int sign_;
};

class Sorter final : public Accumulator {
 public:
  void Add(const Value& value, Weight weight) override {
    const auto entry = values_.try_emplace(value, 0).first;
    if (AddWeight(entry->second, weight) == 0) values_.erase(entry);
  }

  std::optional<Value> Result(std::string& failure) override {
    // Copies of a value cost a group nothing until they are listed.
    constexpr int64_t kMostItems = 100'000'000;
    Int128 size = 0;
    for (const auto& [value, copies] : values_) size += copies;
    if (size > kMostItems) {
      failure = absl::StrCat("the list would have more than the limit of ", kMostItems, " items");
      return std::nullopt;
    }
    std::vector<Value> items;
    for (const auto& [value, copies] : values_) items.insert(items.end(), copies, value);
    return Value::List(items);
  }

  size_t size() const override { return values_.size(); }

 private:
  absl::btree_map<Value, Weight, SpelledLess> values_;
};

// A count does not depend on spellings, so it keeps none.
class DistinctCounter final : public Accumulator {
 public:
  void Add(const Value& value, Weight weight) override {
    const uint64_t hash = Hash(value);
    Row& row = values_.FindOrAdd(value, hash);
    if (AddWeight(row.weight, weight) == 0) values_.Erase(row, hash);
  }
  std::optional<Value> Result(std::string& /*failure*/) override {
    return Value::Int(static_cast<int64_t>(size()));
  }
  size_t size() const override { return values_.size(); }

 private:
  HashTable<Row, IsEqual, &Row::doc> values_;
};

class OncePerValue final : public Accumulator {
 public:
  explicit OncePerValue(Fold fold) : inner_(For(fold)) {}

  void Add(const Value& value, Weight weight) override {
    const uint64_t hash = Hash(value);
    Copies& copies = values_.FindOrAdd(value, hash);
    if (!copies.spellings.empty()) inner_->Add(copies.spellings.Least(), -1);
    copies.spellings.Add(value, weight);
    copies.spellings.empty() ? values_.Erase(copies, hash)
                             : inner_->Add(copies.spellings.Least(), +1);
  }
  std::optional<Value> Result(std::string& failure) override { return inner_->Result(failure); }
  size_t size() const override { return values_.size() + inner_->size(); }

 private:
  struct Copies {
    Value key;
    Spellings spellings;
  };

  HashTable<Copies> values_;
  std::unique_ptr<Accumulator> inner_;
};

}  // namespace

std::unique_ptr<Accumulator> Accumulator::For(Fold fold, bool distinct, bool only_grows) {
  if (distinct && fold == Fold::kCount) return std::make_unique<DistinctCounter>();
  if (distinct) return std::make_unique<OncePerValue>(fold);
  switch (fold) {
    case Fold::kCount:
      return std::make_unique<Counter>();
    case Fold::kSum:
    case Fold::kWideSum:
    case Fold::kMean:
    case Fold::kSumOrReason:
      return std::make_unique<Summer>(fold);
    case Fold::kLeast:
    case Fold::kGreatest:
      if (only_grows) return std::make_unique<RunningExtreme>(fold);
      return std::make_unique<Extreme>(fold);
    case Fold::kList:
      return std::make_unique<Sorter>();
    default:
      return std::make_unique<Spreader>(fold);
  }
}

}  // namespace freshet::dbsp
