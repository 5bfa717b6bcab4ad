#include "pipeline/state/reconciler.h"

#include <algorithm>
#include <array>

#include "pipeline/state/key_order.h"

namespace freshet {
namespace {

using dbsp::KeyedRow;
using dbsp::Weight;

// Calls visit(rows, their total weight) for each run of consolidated rows that are equal by value.
void ForEachValue(std::span<const dbsp::Row> rows, auto visit) {
  while (!rows.empty()) {
    size_t size = 0;
    Weight total = 0;
    while (size < rows.size() && (size == 0 || Equal(rows[size].doc, rows[0].doc))) {
      dbsp::AddWeight(total, rows[size++].weight);
    }
    visit(rows.first(size), total);
    rows = rows.subspan(size);
  }
}

}  // namespace

void Reconciler::Apply(const dbsp::KeyedRows& changes, const Outputs& out) {
  const std::vector<const KeyedRow*> sorted = InKeyOrder(changes);
  size_t start = 0;
  shown_.ForEachPrefetched(
      sorted.size(), [&](size_t i) { return sorted[i]->hash; },
      [&](size_t i) {
        if (i + 16 < sorted.size()) sorted[i + 16]->doc.Prefetch();
        const KeyedRow* next = i + 1 < sorted.size() ? sorted[i + 1] : nullptr;
        if (next != nullptr && next->hash == sorted[i]->hash && Equal(next->key, sorted[i]->key))
          return;
        const Run run = Run(sorted).subspan(start, i + 1 - start);
        if (!ApplyUncontested(run, out)) ApplyContested(run, out);
        start = i + 1;
      },
      [](const Shown& shown, size_t /*i*/) { shown.doc.Prefetch(); });
}

// The usual case: the key has at most one document before the step and after it.
bool Reconciler::ApplyUncontested(Run run, const Outputs& out) {
  constexpr size_t kLongestRun = 12;
  const Value& key = run[0]->key;
  const uint64_t hash = run[0]->hash;
  if (run.size() > kLongestRun || contests_.Find(key, hash) != nullptr) return false;

  Shown* before = shown_.Find(key, hash);
  Weight copies_of_before = before == nullptr ? 0 : 1;
  struct Other {
    const KeyedRow* change;
    Weight copies;
  };
  std::array<Other, kLongestRun> others;
  size_t other_count = 0;
  for (const KeyedRow* change : run) {
    if (before != nullptr && Identical(change->doc, before->doc)) {
      dbsp::AddWeight(copies_of_before, change->weight);
      continue;
    }
    size_t i = 0;
    while (i < other_count && !Identical(others[i].change->doc, change->doc)) ++i;
    if (i == other_count) others[other_count++] = {change, 0};
    dbsp::AddWeight(others[i].copies, change->weight);
  }
  const KeyedRow* after = nullptr;
  for (const auto& [change, copies] : std::span(others).first(other_count)) {
    if (copies == 0) continue;
    if (copies != 1 || after != nullptr) return false;
    after = change;
  }
  if (copies_of_before != 0) return copies_of_before == 1 && after == nullptr;

  if (after != nullptr) {
    if (before != nullptr && Equal(before->doc, after->doc)) return false;
    out.deltas.upserts.emplace_back(after->key, after->doc);
    Show(before, after->key, hash, after->doc, out);
  } else if (before != nullptr) {
    out.deltas.deletes.push_back({before->key, before->doc});
    Show(before, key, hash, kNull, out);
  }
  return true;
}

// A null `doc` shows nothing.
void Reconciler::Show(Shown* before, const Value& key, uint64_t hash, const Value& doc,
                      const Outputs& out) {
  if (Identical(before == nullptr ? kNull : before->doc, doc)) return;
  if (out.shown != nullptr && before != nullptr) out.shown->push_back({before->doc, -1});
  if (out.shown != nullptr && !doc.is_null()) out.shown->push_back({doc, 1});
  if (!doc.is_null()) {
    (before != nullptr ? *before : shown_.FindOrAdd(key, hash)) = {key, doc};
  } else if (before != nullptr) {
    shown_.Erase(*before, hash);
  }
}

std::optional<Delta> Reconciler::Contest::Enter(dbsp::ZSet& rows) {
  std::optional<Delta> stray;
  dbsp::Consolidate(rows);  // This sorts them, so the greatest takes the last turn.
  ForEachValue(rows, [&](std::span<const dbsp::Row> spellings, Weight added) {
    const Value& doc = spellings[0].doc[0];
    Candidate& candidate = candidates.FindOrAdd(doc, Hash(doc));
    for (const dbsp::Row& row : spellings) candidate.spellings.Add(row.doc, row.weight);
    const Weight copies = candidate.spellings.copies();
    if (copies < 0) stray = {spellings[0].doc[1], doc};
    if (copies <= 0 || added > 0) by_turn.erase(candidate.turn);
    if (copies <= 0) {
      candidates.Erase(candidate, Hash(doc));
    } else if (added > 0) {
      candidate.turn = ++turns;
      by_turn[turns] = doc;
    }
  });
  return stray;
}

Delta Reconciler::Contest::Winner() const {
  if (by_turn.empty()) return {};
  const Value& doc = by_turn.rbegin()->second;
  const dbsp::Spellings& spellings = candidates.Find(doc, Hash(doc))->spellings;
  return {spellings.Least()[1], spellings.Least()[0], spellings.copies()};
}

void Reconciler::ApplyContested(Run run, const Outputs& out) {
  const Value& key = run[0]->key;
  const uint64_t hash = run[0]->hash;
  Shown* before = shown_.Find(key, hash);
  Contest& contest = contests_.FindOrAdd(key, hash);
  dbsp::ZSet rows;
  if (contest.candidates.empty() && before != nullptr) {
    rows = {{Value::List({before->doc, before->key}), 1}};
    contest.Enter(rows);
    contest.emitted = {before->key, before->doc};
    rows.clear();
  }
  const bool was_shared = contest.candidates.size() > 1;
  for (const KeyedRow* change : run)
    rows.push_back({Value::List({change->doc, change->key}), change->weight});
  const std::optional<Delta> stray = contest.Enter(rows);

  const Delta winner = contest.Winner();
  if (winner.doc.is_null()) {
    if (before != nullptr) out.deltas.deletes.push_back(contest.emitted);
    if (before == nullptr && stray) out.deltas.deletes.push_back(*stray);
  } else if (!Equal(winner.doc, contest.emitted.doc)) {
    contest.emitted = {winner.key, winner.doc};
    out.deltas.upserts.push_back(contest.emitted);
  }
  Show(before, winner.key, hash, winner.doc, out);

  if (contest.candidates.size() > 1) {
    if (!was_shared && out.shared_keys != nullptr) out.shared_keys->push_back(winner.key);
  } else if (winner.doc.is_null() ||
             (winner.copies == 1 && Identical(winner.doc, contest.emitted.doc))) {
    contests_.Erase(contest, hash);
  }
}

dbsp::Footprint Reconciler::footprint() const {
  dbsp::Footprint total{shown_.size() + contests_.size(), shown_.bytes() + contests_.bytes()};
  for (const Shown& each : shown_.entries())
    total.bytes += each.key.BoxedBytes() + each.doc.BoxedBytes();
  for (const Contest& contest : contests_.entries()) total.bytes += contest.candidates.bytes();
  return total;
}

void ReconcileBag(const dbsp::ZSet& changes, Deltas& deltas) {
  ForEachValue(changes, [&](std::span<const dbsp::Row> spellings, Weight total) {
    if (total == 0) return;
    const auto same_way = [&](const dbsp::Row& row) { return (row.weight > 0) == (total > 0); };
    (total > 0 ? deltas.upserts : deltas.deletes)
        .push_back({kNull, std::ranges::find_if(spellings, same_way)->doc, std::abs(total)});
  });
}

}  // namespace freshet
