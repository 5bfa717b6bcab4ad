// Each operator's throughput, with the table before it and the reconciler after it:
// 10,000 documents go in as one step and out as another.

#include <benchmark/benchmark.h>

#include "bench/workload.h"

namespace freshet::bench {
namespace {

constexpr int kRows = 10'000;
constexpr int kPartners = 1000;

void Operator(benchmark::State& state, const std::string& inputs, const std::string& ops) {
  const std::unique_ptr<Engine> engine =
      EngineWith(Cat("{inputs: [", inputs, "], ops: [", ops, "]}"));
  std::vector<Change> partners;
  partners.reserve(kPartners);
  for (int id = 0; id < kPartners; ++id) {
    partners.push_back(Upsert(
        kB, Cat(R"({"id":)", id, R"(,"ids":[)", id, R"(,-1],"selector":{"app":"a)", id, R"("}})")));
  }
  Apply(*engine, partners);
  std::vector<Change> upserts;
  std::vector<Change> deletes;
  for (int id = 0; id < kRows; ++id) {
    const int k = id % kPartners;
    upserts.push_back(
        Upsert(kA, Cat(R"({"id":)", id, R"(,"k":)", k, R"(,"n":)", id * 7919 % kRows,
                       R"(,"xs":[1,2,3],"labels":{"app":"a)", k, R"(","env":"live"}})")));
    deletes.push_back(AsDelete(upserts.back()));
  }
  while (state.KeepRunning()) {
    if (Apply(*engine, upserts) == 0 || Apply(*engine, deletes) == 0)
      throw std::runtime_error("no deltas");
  }
  state.SetItemsProcessed(state.iterations() * 2 * kRows);
}

// These end in a count, so that sorting the deltas does not hide the operator.
void Counted(benchmark::State& state, const std::string& inputs, const std::string& ops) {
  Operator(state, inputs, ops + R"(, {"@group": {compute: {n: {"@count": $}}}})");
}

BENCHMARK_CAPTURE(Counted, table, "a", R"({"@select": true})");
BENCHMARK_CAPTURE(Counted, select, "a", R"({"@select": {"@lt": [$.k, 500]}})");
BENCHMARK_CAPTURE(Counted, project, "a", R"({"@project": {id: $.id, twice: {"@mul": [$.n, 2]}}})");
BENCHMARK_CAPTURE(Counted, project_now, "a", R"({"@project": {id: $.id, at: "@now"}})");
BENCHMARK_CAPTURE(Counted, unwind, "a", R"({"@unwind": $.xs})");
BENCHMARK_CAPTURE(Counted, join_eq, "a, b", R"({"@join": {"@eq": [$.a.k, $.b.id]}})");
BENCHMARK_CAPTURE(Counted, join_soft, "a, b",
                  R"({"@join": [{"@eq": [$.a.n, $.b.id]}, {soft: b}]})");
BENCHMARK_CAPTURE(Counted, join_in, "a, b", R"({"@join": {"@in": [$.a.k, $.b.ids]}})");
BENCHMARK_CAPTURE(Counted, join_selector, "a, b",
                  R"({"@join": {"@selector": [$.b.selector, $.a.labels]}})");
BENCHMARK_CAPTURE(Counted, group_sum, "a",
                  R"({"@group": {by: {k: $.k}, compute: {x: {"@sum": $.n}}}})");
BENCHMARK_CAPTURE(Counted, group_max, "a",
                  R"({"@group": {by: {k: $.k}, compute: {x: {"@max": $.n}}}})");
BENCHMARK_CAPTURE(Counted, gather, "a", R"({"@gather": [$.k, $.n]})");
BENCHMARK_CAPTURE(Counted, group_by, "a", R"({"@groupBy": [$.k, $.n]})");
BENCHMARK_CAPTURE(Counted, distinct, "a", R"({"@project": {k: $.k}}, "@distinct")");
BENCHMARK_CAPTURE(Operator, bag_view, "a", R"({"@project": {n: $.n}})");

}  // namespace
}  // namespace freshet::bench
