#include "pipeline/live/typed_key.h"

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"

namespace freshet::live {
namespace {

std::optional<Value> TimeSpelledBy(std::string_view text) {
  if (const auto instant = Timestamp::Parse(text)) return Value::Of(*instant);  // Equals its date.
  if (const auto interval = Interval::Parse(text)) return Value::Of(*interval);
  return std::nullopt;
}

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
    for (uint32_t i = 0; i < part.items().size(); ++i)
      Settle(part.Edit()[part.is_list() ? i : part.shape().slots_by_name()[i]]);
  }

  // It is a time if some row has a time there, and none has that very text.
  void SettleText(Value& part) {
    const std::optional<Value> time = TimeSpelledBy(part.as_text());
    if (!time) return;
    const std::string text(part.as_text());
    std::string just_below = text;
    --just_below.back();
    just_below += '\xFF';
    const bool is_time = HasRowBetween(Value::Of(Timestamp{INT64_MIN}), Value::Text(""), part) &&
                         !HasRowBetween(Value::Text(just_below), Value::Text(text + '\0'), part);
    part = is_time ? *time : Value::Text(text);
  }

  // Whether a row lies between the key with `low` as this part, and the key with `high`.
  bool HasRowBetween(Value low, Value high, Value& part) {
    part = std::move(low);
    const Loan next = rows_.Lend(whole_, 1);
    part = std::move(high);
    return !next.runs.empty() && Compare(next.runs[0][0].key, whole_) < 0;
  }

  Value whole_;
  SortedRows& rows_;
};

}  // namespace

Value WithTimesOf(SortedRows& rows, Value key) { return TypedKey(std::move(key), rows).whole(); }

}  // namespace freshet::live
