#include "pipeline/live/typed_key.h"

#include "dbsp/value/shape.h"

namespace freshet::live {
namespace {

std::optional<Value> TimeSpelledBy(std::string_view text) {
  if (const auto instant = Timestamp::Parse(text)) return Value::Of(*instant);  // Equals its date.
  if (const auto interval = Interval::Parse(text)) return Value::Of(*interval);
  return std::nullopt;
}

// With the earliest time in a text's place, the next row is the first that has a time or text
// there.
class TypedKey {
 public:
  TypedKey(Value written, SortedRows& rows) : whole_(std::move(written)), rows_(rows) {
    Settle(whole_);
  }
  const Value& whole() const { return whole_; }

 private:
  // In the order of comparison, so that all before a part is settled.
  void Settle(Value& part) {
    if (part.is_text()) return SettleText(part);
    if (!part.has_items()) return;
    for (uint32_t i = 0; i < part.items().size(); ++i) {
      const uint32_t slot = part.is_list() ? i : part.shape().slots_by_name()[i];
      path_.push_back(part.is_list() ? Value::Int(slot) : part.shape().names()[slot]);
      Settle(part.Edit()[slot]);
      path_.pop_back();
    }
  }

  void SettleText(Value& part) {
    const std::optional<Value> time = TimeSpelledBy(part.as_text());
    if (!time) return;
    const Value text = std::exchange(part, Value::Of(Timestamp{INT64_MIN}));
    const Loan next = rows_.Lend(whole_, 1);
    part = !next.runs.empty() && HasTimeAtPath(next.runs[0][0].key) ? *time : text;
  }

  bool HasTimeAtPath(const Value& key) const {
    const Value* part = &key;
    for (const Value& step : path_) {
      if (step.is_text()) {
        part = part->Find(step);
      } else {
        const bool has_it = part->is_list() && step.as_int() < std::ssize(part->items());
        part = has_it ? &(*part)[step.as_int()] : nullptr;
      }
      if (part == nullptr) return false;
    }
    return part->is_time();
  }

  Value whole_;
  SortedRows& rows_;
  std::vector<Value> path_;  // Names and positions, down to the part at hand.
};

}  // namespace

Value WithTimesOf(SortedRows& rows, Value key) { return TypedKey(std::move(key), rows).whole(); }

}  // namespace freshet::live
