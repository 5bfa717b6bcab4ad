#include "dbsp/operators/remember.h"

namespace freshet::dbsp {

void Remember::Step(size_t shard, Context& context) {
  // A document that goes and comes back within the step never left.
  for (const KeyedRow& change : input_.output(shard))
    changes_[shard].push_back({change.doc, change.weight});
  if (WaitsForLastPass(shard, context)) return;
  ZSet changes = std::exchange<ZSet>(changes_[shard], {});
  Consolidate(changes);

  for (const auto& [doc, weight] : changes) {
    Answer& answer = answers_[shard].FindOrAdd(doc, Hash(doc));
    if (answer.copies == 0) {
      context.entropy = EntropyFor(context.seed, salt_, doc);
      RunStages({&stage_, 1}, {doc, 1}, context, answer.rows, answer.faults);
    }
    for (const Row& row : answer.rows) Output(shard).push_back({row.doc, weight});
    for (const Row& fault : answer.faults) faults(shard).push_back({fault.doc, weight});
    if (AddWeight(answer.copies, weight) == 0) answers_[shard].Erase(answer, Hash(doc));
  }
}

}  // namespace freshet::dbsp
