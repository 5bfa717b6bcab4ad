#include "pipeline/durable/shown.h"

#include <algorithm>

namespace freshet::durable {
namespace {

Collection CollectionOf(const std::string& view, bool keyed) {
  return {keyed ? Collection::kShownRows : Collection::kShownCopies, view};
}

// In the order that they apply, with -1 for a delete and +1 for an upsert.
void ForEachDelta(const Deltas& deltas, auto visit) {
  for (const Delta& delta : deltas.deletes) visit(delta, -1);
  for (const Delta& delta : deltas.upserts) visit(delta, +1);
}

Value CountOrNull(dbsp::Weight copies) { return copies == 0 ? kNull : Value::Int(copies); }
dbsp::Weight CountIn(const Value& count) { return count.is_null() ? 0 : count.as_int(); }

}  // namespace

absl::StatusOr<Shown> Shown::Read(const Archive& archive, const std::string& view,
                                  std::span<const Parcel> unconfirmed) {
  Shown shown;
  for (const bool keyed : {true, false}) {
    auto& table = keyed ? shown.rows_ : shown.copies_;
    RETURN_IF_ERROR(archive.Read(CollectionOf(view, keyed), [&](dbsp::Posting& row) {
      table.FindOrAdd(row.key, Hash(row.key)).value = std::move(row.value);
      return absl::OkStatus();
    }));
  }
  for (const Parcel& parcel : unconfirmed) {
    if (!parcel.step) continue;
    if (view == kErrorsChannel) shown.Apply(ErrorsAsView(*parcel.step));
    for (const ViewChange& change : parcel.step->views) {
      if (change.view == view) shown.Apply(change);
    }
  }
  return shown;
}

// A row that is gone stays, with a null value.
void Shown::Apply(const ViewChange& change) {
  ForEachDelta(change.deltas, [&](const Delta& delta, int sign) {
    if (change.keyed) {
      rows_.FindOrAdd(delta.key, Hash(delta.key)) = {delta.key, sign > 0 ? delta.doc : kNull};
    } else {
      Value& count = copies_.FindOrAdd(delta.doc, Hash(delta.doc)).value;
      count = CountOrNull(CountIn(count) + sign * delta.copies);
    }
  });
}

std::vector<Delta> Shown::Rows() const {
  std::vector<Delta> rows;
  for (const auto& [key, doc] : rows_.entries()) {
    if (!doc.is_null()) rows.push_back({key, doc});
  }
  for (const auto& [doc, count] : copies_.entries()) {
    if (!count.is_null()) rows.push_back({kNull, doc, count.as_int()});
  }
  return rows;
}

Deltas Shown::TakeDifference(bool keyed, std::span<const Delta> upserts) {
  Deltas difference;
  auto& table = keyed ? rows_ : copies_;
  for (const Delta& delta : upserts) {
    const Value& key = keyed ? delta.key : delta.doc;
    dbsp::Posting* before = table.Find(key, Hash(key));
    dbsp::Weight kept = 0;
    if (before != nullptr && keyed) {
      kept = Equal(std::exchange(before->value, kNull), delta.doc) ? delta.copies : 0;
    } else if (before != nullptr) {
      kept = std::min(CountIn(before->value), delta.copies);
      before->value = CountOrNull(CountIn(before->value) - kept);
    }
    if (kept < delta.copies)
      difference.upserts.push_back({delta.key, delta.doc, delta.copies - kept});
  }
  for (const auto& [key, value] : table.entries()) {
    if (value.is_null()) continue;
    difference.deletes.push_back(keyed ? Delta{key, value} : Delta{kNull, key, value.as_int()});
  }
  std::ranges::sort(difference.deletes, ValueLess(), keyed ? &Delta::key : &Delta::doc);
  return difference;
}

std::vector<ViewChange> Shown::DifferenceTo(const ViewChange& whole) && {
  std::vector<ViewChange> changes;
  changes.push_back({whole.view, !whole.keyed, TakeDifference(!whole.keyed, {})});
  changes.push_back({whole.view, whole.keyed, TakeDifference(whole.keyed, whole.deltas.upserts)});
  std::erase_if(changes, [](const ViewChange& change) { return change.deltas.empty(); });
  return changes;
}

absl::StatusOr<dbsp::HashTable<ShownKeeper::Count>*> ShownKeeper::CountsOf(
    const Collection& collection) {
  const auto [known, is_new] = counts_.try_emplace(collection);
  dbsp::HashTable<Count>& counts = known->second;
  if (!is_new) return &counts;
  RETURN_IF_ERROR(archive_.Read(collection, [&](const dbsp::Posting& row) {
    const Value print = Fingerprint(row.key);
    counts.FindOrAdd(print, Hash(print)).copies = row.value.as_int();
    return absl::OkStatus();
  }));
  return &counts;
}

absl::Status ShownKeeper::Add(const ViewChange& change,
                              std::map<Collection, dbsp::Postings>& drafts) {
  if (change.deltas.empty()) return absl::OkStatus();
  const Collection collection = CollectionOf(change.view, change.keyed);
  dbsp::Postings& draft = drafts[collection];
  if (change.keyed) {
    ForEachDelta(change.deltas, [&](const Delta& delta, int sign) {
      draft.push_back({delta.key, sign > 0 ? delta.doc : kNull});
    });
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(dbsp::HashTable<Count> * counts, CountsOf(collection));
  ForEachDelta(change.deltas, [&](const Delta& delta, int sign) {
    const Value print = Fingerprint(delta.doc);
    Count& count = counts->FindOrAdd(print, Hash(print));
    count.copies += sign * delta.copies;
    draft.push_back({delta.doc, CountOrNull(count.copies)});
    if (count.copies == 0) counts->Erase(count, Hash(print));
  });
  return absl::OkStatus();
}

absl::Status ShownKeeper::Confirm(std::span<const std::shared_ptr<Parcel>> parcels) {
  std::map<Collection, dbsp::Postings> drafts;
  for (const std::shared_ptr<Parcel>& parcel : parcels) {
    parcel->EraseFromLog(archive_);
    if (!parcel->step) continue;
    for (const ViewChange& change : parcel->step->views) RETURN_IF_ERROR(Add(change, drafts));
    RETURN_IF_ERROR(Add(ErrorsAsView(*parcel->step), drafts));
  }
  for (const auto& [collection, draft] : drafts) archive_.Post(collection, draft);
  return absl::OkStatus();
}

}  // namespace freshet::durable
