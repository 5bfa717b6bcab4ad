#include "dbsp/operators/remember.h"

namespace freshet::dbsp {

void Remember::Step(size_t shard, Context& context) {
  // A document that goes and comes back within the step never left.
  for (const KeyedRow& change : input_.output(shard))
    changes_[shard].push_back({change.doc, change.weight});
  if (WaitsForLastPass(shard, context)) return;
  ZSet changes = std::exchange<ZSet>(changes_[shard], {});
  Consolidate(changes);

  Ledger::Page* page = Ledger::PageOf(ledger_, shard);
  for (const auto& [doc, weight] : changes) {
    Answer& answer = answers_[shard].FindOrAdd(doc, Hash(doc));
    if (answer.copies == 0) Draw(answer, context, page);
    for (const Row& row : answer.rows) Output(shard).push_back({row.doc, weight});
    for (const Row& fault : answer.faults) faults(shard).push_back({fault.doc, weight});
    if (AddWeight(answer.copies, weight) != 0) continue;
    answers_[shard].Erase(answer, Hash(doc));
    if (page != nullptr) page->Note(doc, kNull);
  }
}

void Remember::Draw(Answer& answer, Context context, Ledger::Page* page) const {
  const Value& doc = answer.key;
  context.entropy = EntropyFor(context.seed, salt_, doc);
  if (const Value& drawn = page == nullptr ? kNull : page->Recall(doc); !drawn.is_null()) {
    context.clock = drawn[0].as_timestamp();
    context.entropy = drawn[1].as_int();
  } else if (page != nullptr) {
    page->Note(doc, Value::List({Value::Of(context.clock),
                                 Value::Int(static_cast<int64_t>(context.entropy))}));
  }
  RunStages({&stage_, 1}, {doc, 1}, context, answer.rows, answer.faults);
}

}  // namespace freshet::dbsp
