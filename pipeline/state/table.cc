#include "pipeline/state/table.h"

#include "dbsp/value/shape.h"

namespace freshet {

void FillUnchanged(const Value& stored, Change& change) {
  const Value unchanged = std::exchange(change.unchanged, kNull);
  if (unchanged.is_null() || !stored.is_object()) return;
  for (const Value& name : unchanged.is_list() ? unchanged.items() : stored.shape().names()) {
    // A stored null may only stand for a field that a document lacked.
    const Value* kept = stored.Find(name);
    if (kept != nullptr && !kept->is_null() &&
        (unchanged.is_list() || change.doc.Find(name) == nullptr))
      change.doc.Set(name, *kept);
  }
}

void Table::Apply(std::span<Change> changes, dbsp::ZSet& delta) {
  hashes_.clear();
  for (const Change& change : changes) hashes_.push_back(Hash(change.key));
  keyed_.ForEachPrefetched(
      changes.size(), [&](size_t i) { return hashes_[i]; },
      [&](size_t i) {
        Change& change = changes[i];
        if (change.op == Change::kTruncate) {
          Truncate(delta);
        } else if (change.keyed) {
          ApplyKeyed(change, hashes_[i], delta);
        } else {
          ApplyToBag(change, hashes_[i], delta);
        }
      },
      [](const Stored& stored, size_t /*i*/) { stored.doc.Prefetch(); },
      [](const Stored& stored, size_t /*i*/) { stored.doc.PrefetchItems(); },
      [](const Stored& stored, size_t /*i*/) {
        for (const Value& field : stored.doc.items()) field.PrefetchItems();
      });
}

void Table::Truncate(dbsp::ZSet& delta) {
  AppendContent(delta, -1);
  if (rows_ != nullptr) {
    for (const Stored& stored : keyed_.entries()) rows_->Note(stored.key, kNull);
    for (const Copies& copies : bag_.entries()) copies_->Note(copies.runs[0].doc, kNull);
  }
  keyed_ = {};
  bag_ = {};
  if (expiry_) expiry_->Clear();
}

void Table::Expire(Timestamp clock, dbsp::ZSet& delta) {
  while (expiry_ && expiry_->IsDue(clock)) {
    const Expiry::Entry oldest = expiry_->TakeOldest();
    const uint64_t hash = Hash(oldest.key);
    if (oldest.keyed) {
      Stored& stored = *keyed_.Find(oldest.key, hash);
      if (rows_ != nullptr) rows_->Note(stored.key, kNull);
      delta.push_back({std::move(stored.doc), -1});
      keyed_.Erase(stored, hash);
    } else {
      Copies& copies = *bag_.Find(oldest.key, hash);
      if (copies_ != nullptr) copies_->Note(copies.runs[0].doc, kNull);
      for (dbsp::Row& run : copies.runs) delta.push_back({std::move(run.doc), -run.weight});
      bag_.Erase(copies, hash);
    }
  }
}

void Table::ApplyKeyed(Change& change, uint64_t hash, dbsp::ZSet& delta) {
  if (change.op == Change::kDelete) {
    if (Stored* stored = keyed_.Find(change.key, hash)) {
      if (expiry_) expiry_->Remove(stored->doc, true, change.key);
      delta.push_back({std::move(stored->doc), -1});
      keyed_.Erase(*stored, hash);
    }
    return;
  }
  Value& doc = keyed_.FindOrAdd(change.key, hash).doc;
  if (Identical(doc, change.doc)) return;
  if (expiry_) {
    if (!doc.is_null()) expiry_->Remove(doc, true, change.key);
    expiry_->Add(change.doc, true, change.key);
  }
  uint32_t& added_at = added_at_[hash % added_at_.size()];
  if (added_at < delta.size() && delta[added_at].weight == 1 && delta[added_at].doc.SameBits(doc)) {
    delta[added_at].doc = change.doc;
  } else {
    if (!doc.is_null()) delta.emplace_back(std::move(doc), -1);
    added_at = static_cast<uint32_t>(delta.size());
    delta.emplace_back(change.doc, 1);
  }
  doc = std::move(change.doc);
}

void Table::ApplyToBag(Change& change, uint64_t hash, dbsp::ZSet& delta) {
  if (change.op != Change::kDelete) {
    dbsp::ZSet& runs = bag_.FindOrAdd(change.key, hash).runs;
    if (expiry_ && runs.empty()) expiry_->Add(change.doc, false, change.key);
    if (runs.empty() || !Identical(runs.back().doc, change.doc))
      runs.push_back({std::move(change.doc), 0});
    ++runs.back().weight;
    delta.push_back({runs.back().doc, 1});
    if (copies_ != nullptr) NoteCopies(delta.back().doc, runs);
  } else if (Copies* copies = bag_.Find(change.key, hash)) {
    delta.push_back({copies->runs.back().doc, -1});
    if (--copies->runs.back().weight == 0) copies->runs.pop_back();
    if (copies_ != nullptr) NoteCopies(delta.back().doc, copies->runs);
    if (!copies->runs.empty()) return;
    if (expiry_) expiry_->Remove(delta.back().doc, false, change.key);
    bag_.Erase(*copies, hash);
  }
}

void Table::NoteCopies(const Value& doc, const dbsp::ZSet& runs) {
  if (runs.empty()) return copies_->Note(doc, kNull);
  if (runs.size() == 1) return copies_->Note(runs[0].doc, Value::Int(runs[0].weight));
  Value spellings = Value::BlankList(runs.size());
  for (size_t i = 0; i < runs.size(); ++i)
    spellings.Edit()[i] = Value::List({runs[i].doc, Value::Int(runs[i].weight)});
  copies_->Note(doc, std::move(spellings));
}

void Table::AppendContent(dbsp::ZSet& rows, dbsp::Weight sign) const {
  for (const Stored& stored : keyed_.entries()) rows.push_back({stored.doc, sign});
  for (const Copies& copies : bag_.entries()) {
    for (const dbsp::Row& run : copies.runs) rows.push_back({run.doc, sign * run.weight});
  }
}

void Table::AppendUpserts(std::vector<Change>& upserts) const {
  for (const Stored& stored : keyed_.entries())
    upserts.push_back({.keyed = true, .doc = stored.doc, .key = stored.key});
  for (const Copies& copies : bag_.entries()) {
    for (const dbsp::Row& run : copies.runs)
      upserts.insert(upserts.end(), run.weight, {.doc = run.doc});
  }
}

void Table::AppendKeys(std::vector<Value>& keys, size_t most) const {
  for (const Stored& stored : keyed_.entries()) {
    if (keys.size() >= most) return;
    keys.push_back(stored.key);
  }
}

dbsp::Footprint Table::footprint() const {
  dbsp::Footprint total{keyed_.size() + bag_.size(), keyed_.bytes() + bag_.bytes()};
  if (expiry_) total.bytes += expiry_->bytes();
  for (const Stored& stored : keyed_.entries())
    total.bytes += stored.key.BoxedBytes() + stored.doc.BoxedBytes();
  for (const Copies& copies : bag_.entries()) {
    for (const dbsp::Row& run : copies.runs) total.bytes += sizeof(run) + run.doc.BoxedBytes();
  }
  return total;
}

}  // namespace freshet
