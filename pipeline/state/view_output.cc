#include "pipeline/state/view_output.h"

#include <algorithm>

namespace freshet {

void ViewOutput::Report(ViewChange change, StepResult& result) const {
  const bool silent =
      change.deltas.deletes.empty() && change.deltas.upserts.empty() && change.zset.empty();
  if (!settings_.reported || silent) return;
  change.view = settings_.name;
  result.views.push_back(std::move(change));
}

void KeyedOutput::Step(size_t shard, dbsp::Context& context) {
  dbsp::KeyedRows& changes = changes_[shard];
  changes.insert(changes.end(), input_.output(shard).begin(), input_.output(shard).end());
  if (WaitsForLastPass(shard, context)) return;

  NoteChange();
  Deltas& deltas = change_.deltas;
  const auto deletes_before = std::ssize(deltas.deletes);
  const auto upserts_before = std::ssize(deltas.upserts);
  deltas.upserts.reserve(deltas.upserts.size() + changes.size());
  reconcilers_[shard].Apply(changes,
                            {deltas, has_readers() ? &Output(shard) : nullptr, &shared_keys_});
  std::ranges::inplace_merge(deltas.deletes, deltas.deletes.begin() + deletes_before, ValueLess(),
                             &Delta::key);
  std::ranges::inplace_merge(deltas.upserts, deltas.upserts.begin() + upserts_before, ValueLess(),
                             &Delta::key);
  if (settings_.with_zset) {
    for (const dbsp::KeyedRow& row : changes) change_.zset.push_back({row.doc, row.weight});
  }
  dbsp::ClearForReuse(changes);
}

void KeyedOutput::Harvest(StepResult& result) {
  change_.keyed = true;
  dbsp::Consolidate(change_.zset);
  Report(std::exchange(change_, {}), result);
  std::ranges::sort(shared_keys_, ValueLess());
  for (const Value& key : shared_keys_)
    result.shared_keys.emplace_back(settings_.name, Value::List(KeyParts(key)));
  shared_keys_.clear();
}

void KeyedOutput::Replay(size_t shard) {
  for (const Reconciler::Shown& shown : reconcilers_[shard].shown())
    Output(shard).push_back({shown.doc, 1});
}

dbsp::ZSet KeyedOutput::Content() const {
  std::vector<const Reconciler::Shown*> sorted;
  for (const Reconciler& reconciler : reconcilers_) {
    for (const Reconciler::Shown& shown : reconciler.shown()) sorted.push_back(&shown);
  }
  std::ranges::sort(sorted, ValueLess(), &Reconciler::Shown::key);
  dbsp::ZSet rows;
  rows.reserve(sorted.size());
  for (const Reconciler::Shown* shown : sorted) rows.push_back({shown->doc, 1});
  return rows;
}

dbsp::Footprint KeyedOutput::footprint() const {
  dbsp::Footprint total;
  for (const Reconciler& reconciler : reconcilers_) total += reconciler.footprint();
  return total;
}

void BagOutput::Step(size_t shard, dbsp::Context& context) {
  if (!WaitsForLastPass(shard, context)) NoteChange();
  for (const dbsp::Row& row : input_.output(shard)) change_.Add(row.doc, row.weight);
  if (has_readers()) Output(shard) = input_.output(shard);
}

void BagOutput::Harvest(StepResult& result) {
  dbsp::ZSet rows(change_.rows().begin(), change_.rows().end());
  change_ = {};
  if (settings_.readable) {
    for (const dbsp::Row& row : rows) content_.Add(row.doc, row.weight);
  }
  if (!settings_.reported) return;
  dbsp::Consolidate(rows);
  ViewChange change;
  ReconcileBag(rows, change.deltas);
  if (settings_.with_zset) change.zset = std::move(rows);
  Report(std::move(change), result);
}

void BagOutput::Replay(size_t shard) {
  if (shard == 0) Output(shard).assign(content_.rows().begin(), content_.rows().end());
}

dbsp::ZSet BagOutput::Content() const {
  dbsp::ZSet rows(content_.rows().begin(), content_.rows().end());
  dbsp::Consolidate(rows);
  return rows;
}

dbsp::Footprint BagOutput::footprint() const {
  dbsp::Footprint total{content_.rows().size(), content_.bytes()};
  for (const dbsp::Row& row : content_.rows()) total.bytes += row.doc.BoxedBytes();
  return total;
}

}  // namespace freshet
