#include "pipeline/live/typed_key.h"

#include <algorithm>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"

namespace freshet::live {
namespace {

std::optional<Value> TimeSpelledBy(std::string_view text) {
  if (const auto instant = Timestamp::Parse(text)) return Value::Of(*instant);  // Equals its date.
  if (const auto interval = Interval::Parse(text)) return Value::Of(*interval);
  return std::nullopt;
}

bool SpellsATime(const Value& value) {
  if (value.is_text()) return TimeSpelledBy(value.as_text()).has_value();
  return value.has_items() && std::ranges::any_of(value.items(), SpellsATime);
}

bool IsWrittenAs(const Value& key, const Value& written) {
  const absl::StatusOr<Value> read = ParseJson(ToJson(key));
  return read.ok() && Equal(*read, written);
}

// Tries both meanings of each text that spells a time, as far as the rows bear them out.
class KeySearch {
 public:
  KeySearch(const Value& written, SortedRows& rows)
      : written_(written), rows_(rows), whole_(written) {
    FindDoubts(whole_);
  }

  TypedKey Run() {
    if (!doubts_.empty()) Search(0);
    if (!found_.empty()) return {found_[0], found_.size() > 1};
    for (const Doubt& doubt : doubts_) {
      const bool is_time = SomeRowHasATime(doubt) && !SomeRowHasTheText(doubt);
      *doubt.part = is_time ? doubt.time : doubt.text;
    }
    return {whole_};
  }

 private:
  struct Doubt {
    Value* part;  // Within whole_.
    Value text;
    Value time;
  };

  // In the order of comparison, so that all before a part is settled when its turn comes.
  void FindDoubts(Value& part) {
    if (part.is_text()) {
      if (const auto time = TimeSpelledBy(part.as_text())) doubts_.push_back({&part, part, *time});
    }
    for (uint32_t i = 0; part.has_items() && i < part.items().size(); ++i)
      FindDoubts(part.Edit()[part.is_list() ? i : part.shape().slots_by_name()[i]]);
  }

  void Search(size_t next) {
    if (next == doubts_.size()) {
      const Delta* row = rows_.Find(whole_);
      if (row != nullptr && IsWrittenAs(row->key, written_)) found_.push_back(row->key);
      return;
    }
    const Doubt& doubt = doubts_[next];
    if (SomeRowHasTheText(doubt)) {
      *doubt.part = doubt.text;
      Search(next + 1);
    }
    if (found_.size() < 2 && SomeRowHasATime(doubt)) {
      *doubt.part = doubt.time;
      Search(next + 1);
    }
  }

  bool SomeRowHasATime(const Doubt& doubt) {
    return HasRowBetween(Value::Of(Timestamp{INT64_MIN}), Value::Text(""), *doubt.part);
  }

  bool SomeRowHasTheText(const Doubt& doubt) {
    const std::string text(doubt.text.as_text());
    std::string just_below = text;
    --just_below.back();
    just_below += '\xFF';
    return HasRowBetween(Value::Text(just_below), Value::Text(text + '\0'), *doubt.part);
  }

  // Whether a row lies between the key with `low` as this part, and the key with `high`.
  bool HasRowBetween(Value low, Value high, Value& part) {
    part = std::move(low);
    const Loan next = rows_.Lend(whole_, 1);
    part = std::move(high);
    return !next.runs.empty() && Compare(next.runs[0][0].key, whole_) < 0;
  }

  const Value& written_;
  SortedRows& rows_;
  Value whole_;
  std::vector<Doubt> doubts_;
  std::vector<Value> found_;
};

}  // namespace

// A time does not read back as itself.
bool IsExactAsJson(const Value& key) { return !SpellsATime(key) && IsWrittenAs(key, key); }

TypedKey WithTimesOf(SortedRows& rows, const Value& written) {
  return KeySearch(written, rows).Run();
}

}  // namespace freshet::live
