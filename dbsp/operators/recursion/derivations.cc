#include "dbsp/operators/recursion/derivations.h"

#include <algorithm>
#include <numeric>

#include "dbsp/operator.h"

namespace freshet::dbsp {
namespace {

constexpr uint64_t kBytesPerRow = 256;
constexpr uint64_t kLargestRow = kBytesPerRow * (INT32_MAX - 1);

// The same for equal values. One too deep to be walked by recursion is as large as any.
uint64_t BytesWithin(const Value& value, int depth) {
  constexpr int kDeepest = 5000;
  if (!value.is_boxed()) return 0;
  if (value.is_text()) return value.as_text().size();
  if (!value.has_items()) return 0;
  if (depth > kDeepest) return kLargestRow;
  uint64_t bytes = value.items().size_bytes();
  for (size_t i = 0; i < value.items().size() && bytes < kLargestRow; ++i)
    bytes += BytesWithin(value[i], depth + 1);
  return bytes;
}

}  // namespace

uint32_t RowsCountedFor(const Value& row) {
  return static_cast<uint32_t>(1 + std::min(BytesWithin(row, 0), kLargestRow) / kBytesPerRow);
}

const Value& Derivations::Entry::Spelled(uint32_t spelling) const {
  if (key.is_list()) return key[0];
  return spelling == 0 ? key : (*other_spellings)[spelling - 1];
}

uint32_t Derivations::Entry::SpellingOf(const Value& equal_key) {
  if (Identical(key, equal_key)) return 0;
  if (other_spellings == nullptr) other_spellings = std::make_unique<std::vector<Value>>();
  std::vector<Value>& others = *other_spellings;
  size_t at = 0;
  while (at < others.size() && !Identical(others[at], equal_key)) ++at;
  if (at == others.size()) others.push_back(equal_key);
  return static_cast<uint32_t>(at + 1);
}

void Derivations::Entry::Add(const Support& change) {
  auto* at = std::ranges::lower_bound(supports, change.round, {}, &Support::round);
  for (; at != supports.end() && at->round == change.round; ++at) {
    if (at->spelling != change.spelling) continue;
    if (AddWeight(at->count, change.count) == 0) supports.erase(at);
    return;
  }
  at == supports.end() ? supports.push_back(change) : void(supports.insert(at, change));
}

Derived Derivations::Filed(Value row, Weight weight, Round round) const {
  Value key = keeps_copies_ ? Value::List({std::move(row), Value::Int(round)}) : std::move(row);
  const uint64_t hash = Hash(key);
  return {std::move(key), weight, round, hash};
}

void Derivations::Count(std::span<const Derived> changes) {
  entries_.ForEachPrefetched(
      changes.size(), [&](size_t i) { return changes[i].hash; },
      [&](size_t i) { Count(changes[i]); },
      [](const Entry& entry, size_t /*i*/) { entry.key.Prefetch(); });
}

void Derivations::Count(const Derived& change) {
  Entry& entry = entries_.FindOrAdd(change.doc, change.hash);
  if (entry.size == 0) {
    entry.size = RowsCountedFor(entry.Spelled(0));
    burden_ += entry.size;
  }
  const Support support{change.weight, change.round, entry.SpellingOf(change.doc)};
  if (!entry.supports.empty() && entry.supports[0].round < change.round) return entry.Add(support);
  Tally(entry, -1);
  entry.Add(support);
  Tally(entry, +1);
  Schedule(entry);
  Note(entry);
}

void Derivations::Tally(const Entry& entry, int64_t sign) {
  if (entry.supports.empty()) return;
  const Support& first = entry.supports[0];
  const int64_t rows = MultiplyWeights(sign * entry.size, keeps_copies_ ? first.count : 1);
  if (first.round >= by_round_.size()) by_round_.resize(first.round + 1);
  AddWeight(by_round_[first.round], rows);
  AddWeight(rows_, rows);
}

int64_t Derivations::RowsUpTo(Round last) const {
  const auto rounds = std::span(by_round_).first(std::min(by_round_.size(), size_t{last} + 1));
  return std::accumulate(rounds.begin(), rounds.end(), int64_t{0});
}

void Derivations::Note(Entry& entry) {
  if (hidden_ || entry.touched) return;
  entry.touched = true;
  touched_.push_back(
      {static_cast<uint32_t>(entries_.PositionOf(entry)), entry.fed.spelling, entry.fed.count});
}

Derivations::Support Derivations::Wanted(const Entry& entry) const {
  if (entry.supports.empty()) return {};
  Support best = entry.supports[0];
  for (size_t i = 1; i < entry.supports.size() && entry.supports[i].round == best.round; ++i) {
    if (CompareSpellings(entry.Spelled(entry.supports[i].spelling), entry.Spelled(best.spelling)) <
        0)
      best = entry.supports[i];
  }
  if (!keeps_copies_) best.count = 1;
  return best;
}

void Derivations::Schedule(Entry& entry) {
  const Support wanted = Wanted(entry);
  Turn due = kNever;
  if (wanted != entry.fed) {
    const bool lost_its_place =
        entry.fed.count != 0 && (wanted.count == 0 || entry.fed.round <= wanted.round);
    due = lost_its_place ? 2 * entry.fed.round : 2 * wanted.round + 1;
  }
  if (std::exchange(entry.due, due) == due || due == kNever) return;
  agenda_[due].push_back(static_cast<uint32_t>(entries_.PositionOf(entry)));
  ++burden_;
}

void Derivations::Take(Turn turn, size_t most, std::vector<Derived>& fed) {
  constexpr size_t kAhead = 8;
  if (next_turn() != turn) return;
  std::vector<uint32_t>& waiting = agenda_.begin()->second;
  const std::span<Entry> entries = entries_.entries();
  for (; most > 0 && !waiting.empty(); --most, --burden_) {
    if (waiting.size() > 2 * kAhead) {
      PrefetchLine(&entries[waiting[waiting.size() - 2 * kAhead]]);
      entries[waiting[waiting.size() - kAhead]].key.Prefetch();
    }
    Entry& entry = entries[waiting.back()];
    waiting.pop_back();
    if (entry.due == turn) Take(turn, entry, fed);
  }
  if (waiting.empty()) agenda_.erase(agenda_.begin());
}

void Derivations::Take(Turn turn, Entry& entry, std::vector<Derived>& fed) {
  const auto feed = [&](Weight sign) {
    if (entry.fed.count != 0)
      fed.push_back(
          {entry.Spelled(entry.fed.spelling), sign * entry.fed.count, entry.fed.round + 1});
  };
  Note(entry);
  feed(-1);
  entry.fed = Feeds(turn) ? Wanted(entry) : Support();
  feed(+1);
  entry.due = kNever;
  if (!Feeds(turn)) Schedule(entry);
}

void Derivations::Show(ZSet& out) {
  if (std::exchange(hidden_, false)) {
    for (uint32_t position = 0; position < entries_.size(); ++position)
      touched_.push_back({position, 0, 0});
  }
  std::vector<uint32_t> gone;
  for (const auto& [position, spelling, count] : touched_) {
    Entry& entry = entries_.entries()[position];
    entry.touched = false;
    if (entry.supports.empty()) gone.push_back(position);
    if (spelling == entry.fed.spelling && count == entry.fed.count) continue;
    if (count != 0) out.push_back({entry.Spelled(spelling), -count});
    if (entry.fed.count != 0) out.push_back({entry.Spelled(entry.fed.spelling), entry.fed.count});
  }
  ClearForReuse(touched_);
  std::ranges::sort(gone, std::greater());  // Erasing moves the last entry.
  for (const uint32_t position : gone) {
    Entry& entry = entries_.entries()[position];
    burden_ -= entry.size;
    entries_.Erase(entry, Hash(entry.key));
  }
}

void Derivations::Hide(ZSet& out) {
  if (std::exchange(hidden_, true)) return;
  for (const auto& [position, spelling, count] : std::exchange(touched_, {})) {
    if (count != 0) out.push_back({entries_.entries()[position].Spelled(spelling), -count});
  }
  for (Entry& entry : entries_.entries()) {
    if (!entry.touched && entry.fed.count != 0)
      out.push_back({entry.Spelled(entry.fed.spelling), -entry.fed.count});
    entry.touched = false;
  }
}

void Derivations::StartOver(ZSet& out) {
  Hide(out);
  std::vector<Derived> first;
  for (const Entry& entry : entries_.entries()) {
    for (const Support& support : entry.supports) {
      if (support.round == 0)
        first.push_back(Filed(entry.Spelled(support.spelling), support.count, 0));
    }
  }
  *this = Derivations(keeps_copies_);
  hidden_ = true;
  Count(first);
}

Footprint Derivations::footprint() const {
  Footprint total{entries_.size(), entries_.bytes()};
  for (const Entry& entry : entries_.entries()) total.bytes += entry.key.BoxedBytes();
  return total;
}

}  // namespace freshet::dbsp
