#include "pipeline/state/reconciler.h"

#include <algorithm>

#include "dbsp/value/sort.h"

namespace freshet {
namespace {

using dbsp::KeyedRow;
using dbsp::Weight;

// Calls visit(rows, their total weight) for each run of consolidated rows that are equal by value.
void ForEachValue(std::span<dbsp::Row> rows, auto visit) {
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

struct Replacement {
  KeyedRow* gone = nullptr;
  KeyedRow* come = nullptr;
};

// If a few changes retract at most one document and add at most one, those. It moves each
// document's weight to its first row, so their sum stays as it is.
std::optional<Replacement> AsReplacement(std::span<KeyedRow* const> changes) {
  constexpr size_t kFewChanges = 12;
  if (changes.size() > kFewChanges) return std::nullopt;
  for (size_t i = 1; i < changes.size(); ++i) {
    size_t first = 0;
    while (!Identical(changes[first]->doc, changes[i]->doc)) ++first;
    if (first < i) dbsp::AddWeight(changes[first]->weight, std::exchange(changes[i]->weight, 0));
  }
  Replacement net;
  for (KeyedRow* change : changes) {
    if (change->weight == 0) continue;
    KeyedRow*& place = change->weight < 0 ? net.gone : net.come;
    if (place != nullptr || (change->weight != 1 && change->weight != -1)) return std::nullopt;
    place = change;
  }
  return net;
}

// Null stands for no document.
void NoteShown(const Value& old_doc, const Value& new_doc, dbsp::ZSet* shown) {
  if (shown != nullptr && !old_doc.is_null()) shown->push_back({old_doc, -1});
  if (shown != nullptr && !new_doc.is_null()) shown->push_back({new_doc, 1});
}

}  // namespace

void Reconciler::ForEachRun(dbsp::KeyedRows& changes, auto visit) {
  std::vector<KeyedRow*> sorted;
  sorted.reserve(changes.size());
  for (const SortEntry& entry : Sorted(changes, &KeyedRow::key))
    sorted.push_back(&changes[entry.position]);
  size_t start = 0;
  shown_.ForEachPrefetched(
      sorted.size(), [&](size_t i) { return sorted[i]->hash; },
      [&](size_t i) {
        if (i + 16 < sorted.size()) sorted[i + 16]->doc.Prefetch();
        const KeyedRow* next = i + 1 < sorted.size() ? sorted[i + 1] : nullptr;
        if (next != nullptr && next->hash == sorted[i]->hash && Equal(next->key, sorted[i]->key))
          return;
        visit(Run(sorted).subspan(start, i + 1 - start));
        start = i + 1;
      },
      [](const Shown& shown, size_t /*i*/) { shown.doc.Prefetch(); });
}

void Reconciler::Apply(dbsp::KeyedRows& changes, const Outputs& out) {
  ForEachRun(changes, [&](Run run) {
    if (ApplyUncontested(run, out)) return;
    if (caches_) return ApplyContested(run, out);
    Recall(run);
    ApplyContested(run, out);
    Shown* shown = shown_.Find(run[0]->key, run[0]->hash);
    if (shown != nullptr && contests_.Find(run[0]->key, run[0]->hash) == nullptr)
      shown_.Erase(*shown, run[0]->hash);
  });
}

void Reconciler::StartCaching(dbsp::KeyedRows& changes) {
  if (!std::exchange(caches_, true)) ForEachRun(changes, [&](Run run) { Recall(run); });
}

// Caches the document that a key's changes retract, if any.
void Reconciler::Recall(Run run) {
  dbsp::ZSet rows;
  for (const KeyedRow* change : run)
    rows.push_back({Value::List({change->key, change->doc}), change->weight});
  dbsp::Consolidate(rows);
  for (const auto& [pair, weight] : rows) {
    if (weight < 0) shown_.FindOrAdd(pair[0], run[0]->hash) = {pair[0], pair[1]};
  }
}

// The usual case: the key has at most one document before the step and after it.
bool Reconciler::ApplyUncontested(Run run, const Outputs& out) {
  const uint64_t hash = run[0]->hash;
  if (contests_.Find(run[0]->key, hash) != nullptr) return false;
  const std::optional<Replacement> net = AsReplacement(run);
  if (!net) return false;
  KeyedRow* emitted = net->come != nullptr ? net->come : net->gone;
  if (emitted == nullptr) return true;
  const Value& old_doc = net->gone == nullptr ? kNull : net->gone->doc;
  const Value& new_doc = net->come == nullptr ? kNull : net->come->doc;
  if (Equal(old_doc, new_doc)) return false;

  if (caches_) {
    Shown* before = shown_.Find(emitted->key, hash);
    if (!Identical(before == nullptr ? kNull : before->doc, old_doc)) return false;
    Show(before, emitted->key, hash, new_doc, out);
  } else {
    NoteShown(old_doc, new_doc, out.shown);
  }
  (new_doc.is_null() ? out.deltas.deletes : out.deltas.upserts)
      .emplace_back(std::move(emitted->key), std::move(emitted->doc));
  return true;
}

// A null `doc` shows nothing.
void Reconciler::Show(Shown* before, const Value& key, uint64_t hash, const Value& doc,
                      const Outputs& out) {
  if (Identical(before == nullptr ? kNull : before->doc, doc)) return;
  NoteShown(before == nullptr ? kNull : before->doc, doc, out.shown);
  if (!doc.is_null()) {
    (before != nullptr ? *before : shown_.FindOrAdd(key, hash)) = {key, doc};
  } else if (before != nullptr) {
    shown_.Erase(*before, hash);
  }
}

uint64_t Reconciler::Contest::StoredTurn(const Value& doc, dbsp::Ledger::Page* page) const {
  const Value& turn = page == nullptr ? kNull : page->Recall(Value::List({key, doc}));
  return turn.is_null() ? 0 : turn.as_int();
}

void Reconciler::Contest::NoteTurn(const Value& doc, const Value& turn,
                                   dbsp::Ledger::Page* page) const {
  if (page != nullptr) page->Note(Value::List({key, doc}), turn);
}

void Reconciler::Contest::TakeTurn(Candidate& candidate, dbsp::Ledger::Page* page) {
  candidate.turn = StoredTurn(candidate.key, page);
  if (candidate.turn == 0) {
    candidate.turn = ++turns;
    NoteTurn(candidate.key, Value::Int(static_cast<int64_t>(turns)), page);
  }
  by_turn[candidate.turn] = candidate.key;
}

std::optional<Delta> Reconciler::Contest::Enter(dbsp::ZSet& rows, dbsp::Ledger::Page* page) {
  std::optional<Delta> stray;
  dbsp::Consolidate(rows);  // This sorts them, so the greatest takes the last turn.
  for (const dbsp::Row& row : rows) turns = std::max(turns, StoredTurn(row.doc[0], page));
  ForEachValue(rows, [&](std::span<const dbsp::Row> spellings, Weight added) {
    const Value& doc = spellings[0].doc[0];
    Candidate& candidate = candidates.FindOrAdd(doc, Hash(doc));
    for (const dbsp::Row& row : spellings) candidate.spellings.Add(row.doc, row.weight);
    const Weight copies = candidate.spellings.copies();
    if (copies < 0) stray = {spellings[0].doc[1], doc};
    if (copies <= 0 || added > 0) by_turn.erase(candidate.turn);
    if (copies <= 0) {
      candidates.Erase(candidate, Hash(doc));
      NoteTurn(doc, kNull, page);
    } else if (added > 0) {
      TakeTurn(candidate, page);
    }
  });
  return stray;
}

Delta Reconciler::Contest::Winner(bool is_greatest) const {
  if (by_turn.empty()) return {};
  const Value& doc =
      is_greatest
          ? std::ranges::max_element(candidates.entries(), ValueLess(), &Candidate::key)->key
          : by_turn.rbegin()->second;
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
    contest.Enter(rows, out.turns);
    contest.emitted = {before->key, before->doc};
    rows.clear();
  }
  const bool was_shared = contest.candidates.size() > 1;
  for (const KeyedRow* change : run)
    rows.push_back({Value::List({change->doc, change->key}), change->weight});
  const std::optional<Delta> stray = contest.Enter(rows, out.turns);

  const Delta winner = contest.Winner(shows_greatest_);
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
    if (!winner.doc.is_null()) contest.NoteTurn(winner.doc, kNull, out.turns);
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

void ReconcileBag(dbsp::ZSet changes, Deltas& deltas) {
  deltas.upserts.reserve(changes.size());
  ForEachValue(changes, [&](std::span<dbsp::Row> spellings, Weight total) {
    if (total == 0) return;
    const auto same_way = [&](const dbsp::Row& row) { return (row.weight > 0) == (total > 0); };
    (total > 0 ? deltas.upserts : deltas.deletes)
        .emplace_back(kNull, std::move(std::ranges::find_if(spellings, same_way)->doc),
                      std::abs(total));
  });
}

}  // namespace freshet
