#include "dbsp/operators/chain.h"

namespace freshet::dbsp {
namespace {

// One input row on its way through the stages.
struct Passage {
  Row& input;
  Context& context;
  ZSet* out;  // With `faults`, null to count rows without keeping them.
  ZSet* faults;
  int64_t allowance;  // Rows that expansions may still give.
  const Stage* over_allowance = nullptr;

  // `owned` holds `*row` if the row was made on the way.
  void Run(std::span<const Stage> stages, const Value* row, Value& owned, Weight weight) {
    for (size_t i = 0; i < stages.size(); ++i) {
      const Stage& stage = stages[i];
      Value scratch;
      const Value* result = stage.function->Call(*row, scratch, context);
      if (result == nullptr) return Fail(stage, *row, weight);
      if (stage.kind == Stage::kExpand)
        return Expand(stages.subspan(i), *row, result->items(), weight);
      if (stage.kind == Stage::kMap) {
        if (result == row) continue;
        owned = Keep(result, scratch);
        row = &owned;
      } else if (stage.kind == Stage::kRepeat) {
        weight = MultiplyWeights(weight, result->as_int());
        if (weight == 0) return;
      } else if (!result->as_bool()) {
        return;
      }
    }
    if (out != nullptr) out->emplace_back(Keep(row, row == &input.doc ? input.doc : owned), weight);
  }

  void Expand(std::span<const Stage> stages, const Value& row, std::span<const Value> items,
              Weight weight) {
    const Stage& stage = stages.front();
    allowance -= std::ssize(items);
    if (allowance < 0) over_allowance = &stage;
    Value copy = row;
    for (int64_t i = 0; i < std::ssize(items) && over_allowance == nullptr; ++i) {
      Value owned;
      stage.placer->Place(row, items[i], i, copy, context)
          ? Run(stages.subspan(1), &copy, owned, weight)
          : Fail(stage, row, weight);
    }
  }

  void Fail(const Stage& stage, const Value& row, Weight weight) {
    if (faults != nullptr)
      faults->push_back({MakeFault(stage.site, input.doc, row, context), weight});
  }
};

}  // namespace

void RunStages(std::span<const Stage> stages, Row&& input, Context& context, ZSet& out,
               ZSet& faults) {
  const auto pass = [&](ZSet* to, ZSet* faults_to, int64_t allowance) {
    Passage passage{input, context, to, faults_to, allowance};
    Value owned;
    passage.Run(stages, &input.doc, owned, input.weight);
    return passage.over_allowance;
  };
  constexpr int64_t kUncountedRows = 100'000;
  const size_t rows_before = out.size();
  const size_t faults_before = faults.size();
  if (pass(&out, &faults, std::min(kUncountedRows, context.max_expansion)) == nullptr) return;

  // A large expansion is counted first, so that refusing it takes no memory.
  out.resize(rows_before);
  faults.resize(faults_before);
  if (const Stage* stage = pass(nullptr, nullptr, context.max_expansion)) {
    context.failure = context.ExpansionFailure();
    faults.push_back({MakeFault(stage->site, input.doc, input.doc, context), input.weight});
  } else {
    pass(&out, &faults, context.max_expansion);
  }
}

void Chain::Step(size_t shard, Context& context) {
  ZSet& out = Output(shard);
  input_.Give(shard,
              [&](Row&& row) { RunStages(stages_, std::move(row), context, out, faults(shard)); });
}

}  // namespace freshet::dbsp
