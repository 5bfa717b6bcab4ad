#include "pipeline/state/table_input.h"

namespace freshet {

TableInput::TableInput(size_t shards, Kind kind, Trimmer trimmer, const TableSpec& spec,
                       Ledgers& ledgers)
    : Producer(shards, {}),
      kind_(kind),
      retains_(spec.retention.has_value()),
      trimmer_(std::move(trimmer)),
      states_(shards),
      moved_page_(dbsp::Ledger::PageOf(ledgers.Add({Collection::kMoved, spec.name}), 0)) {
  if (kind != Kind::kChanging) GrowWithInputs();
  dbsp::Ledger* rows = ledgers.Add({Collection::kRows, spec.name});
  dbsp::Ledger* copies = ledgers.Add({Collection::kCopies, spec.name});
  for (size_t shard = 0; shard < shards; ++shard) {
    states_[shard].rows = dbsp::Ledger::PageOf(rows, shard);
    states_[shard].table.NoteChangesOn(states_[shard].rows, dbsp::Ledger::PageOf(copies, shard));
    if (spec.retention) states_[shard].table.Retain(*spec.retention);
  }
}

void TableInput::NoteMoved() {
  const dbsp::Posting now = is_moving() ? dbsp::Posting{*moving_key_, moved()} : dbsp::Posting();
  if (now.value.SameBits(noted_move_.value)) return;
  if (!noted_move_.value.is_null()) moved_page_->Note(noted_move_.key, kNull);
  if (!now.value.is_null()) moved_page_->Note(now.key, now.value);
  noted_move_ = now;
}

void TableInput::QueueOn(size_t shard, Change&& change, dbsp::Circuit& circuit) {
  states_[shard].queue.push_back(std::move(change));
  circuit.Wake(*this, shard);
}

void TableInput::Queue(Change&& change, dbsp::Circuit& circuit) {
  constexpr size_t kRun = 64;  // With no state any shard will do, so they take turns.
  if (change.moves || moving_key_) [[unlikely]] {
    if (change.moves && moving_key_ && Equal(*moving_key_, change.key)) return;  // A repeat.
    moving_key_ = change.moves ? std::optional(change.key) : std::nullopt;
  }
  if (shards() == 1) return QueueOn(0, std::move(change), circuit);
  if (change.op == Change::kTruncate) {
    for (size_t shard = 0; shard < shards(); ++shard) QueueOn(shard, Change(change), circuit);
    return;
  }
  const size_t shard = kind_ == Kind::kPassing ? passed_++ / kRun % shards()
                                               : dbsp::ShardOf(Hash(change.key), shards());
  QueueOn(shard, std::move(change), circuit);
}

void TableInput::Step(size_t shard, dbsp::Context& context) {
  auto& [table, queue, moved, rows] = states_[shard];
  if (shards() > 1) {
    for (const Change& change : queue) change.doc.Prefetch();  // Another core may have built it.
  }
  auto applied = queue.begin();
  for (auto change = queue.begin(); change != queue.end(); ++change) {
    if (!change->unchanged.is_null() || (change->moves && change + 1 == queue.end())) [[unlikely]] {
      table.Apply({std::exchange(applied, change), change}, Output(shard));
      if (change->moves) moved = table.Find(change->key);
      FillUnchanged(table.Find(change->key), *change);
    }
    if (rows != nullptr && change->op == Change::kTruncate) {
      table.Apply({std::exchange(applied, change + 1), change + 1}, Output(shard));
    } else if (rows != nullptr && change->keyed) {
      rows->Note(change->key, change->op == Change::kDelete ? kNull : change->doc);
    }
    trimmer_.Trim(*change, context);
  }
  if (kind_ == Kind::kPassing) {
    for (Change& change : queue) Output(shard).emplace_back(std::move(change.doc), 1);
  } else {
    table.Apply({applied, queue.end()}, Output(shard));
  }
  queue.clear();
  // Not earlier, or what an update finds stored would depend on where the passes end.
  if (retains_ && !WaitsForLastPass(shard, context)) table.Expire(context.clock, Output(shard));
}

void TableInput::Restate(dbsp::Weight sign, dbsp::Circuit& circuit) {
  for (size_t shard = 0; shard < shards(); ++shard) {
    states_[shard].table.AppendContent(Output(shard), sign);
    circuit.Wake(*this, shard);
  }
}

size_t TableInput::size() const {
  size_t rows = 0;
  for (const State& state : states_) rows += state.table.size();
  return rows;
}

dbsp::ZSet TableInput::Content() const {
  dbsp::ZSet rows;
  for (const State& state : states_) state.table.AppendContent(rows);
  return rows;
}

std::vector<Change> TableInput::Upserts() const {
  std::vector<Change> upserts;
  for (const State& state : states_) state.table.AppendUpserts(upserts);
  return upserts;
}

std::vector<Value> TableInput::Keys(size_t most) const {
  std::vector<Value> keys;
  for (const State& state : states_) {
    state.table.AppendKeys(keys, most);
    for (const Change& change : state.queue) {
      if (change.keyed && change.writes() && keys.size() < most) keys.push_back(change.key);
    }
  }
  return keys;
}

dbsp::Footprint TableInput::footprint() const {
  dbsp::Footprint total;
  for (const State& state : states_) total += state.table.footprint();
  return total;
}

}  // namespace freshet
