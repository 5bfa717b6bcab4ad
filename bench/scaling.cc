// The cost of a step of one change, against the size of the tables. An iteration is two such
// steps: one deletes a document, and the other puts it back.

#include <benchmark/benchmark.h>

#include <random>

#include "bench/workload.h"

namespace freshet::bench {
namespace {

struct Scenario {
  std::string view;
  // The changes that load row `id`. The first is the one that comes and goes.
  std::vector<Change> (*rows)(int64_t id);
  bool from_the_top = false;  // Always delete the greatest id, in place of a random one.
};

void Scaling(benchmark::State& state, const Scenario& scenario) {
  const int64_t size = state.range(0);
  const std::unique_ptr<Engine> engine = EngineWith(scenario.view);
  std::vector<Change> movers;
  std::vector<Change> load;
  for (int64_t id = 0; id < size; ++id) {
    const std::vector<Change> rows = scenario.rows(id);
    movers.push_back(rows[0]);
    load.insert(load.end(), rows.begin(), rows.end());
    if (load.size() >= 10'000 || id + 1 == size) Apply(*engine, std::exchange(load, {}));
  }
  if (scenario.from_the_top) {
    movers.erase(movers.begin(), movers.end() - 1);
  } else {
    std::ranges::shuffle(movers, std::mt19937(1));
  }
  for (size_t i = 0; state.KeepRunning(); i = (i + 1) % movers.size()) {
    if (Apply(*engine, {AsDelete(movers[i])}) == 0 || Apply(*engine, {movers[i]}) == 0) {
      throw std::runtime_error("no deltas");
    }
  }
  state.SetItemsProcessed(state.iterations() * 2);
}

Change Row(TableId table, int64_t id, int64_t ref) {
  return Upsert(table, Cat(R"({"id":)", id, R"(,"ref":)", ref, "}"));
}

const Scenario kEqualityJoin = {
    R"({inputs: [a, b], key: id, ops: [{"@join": {"@eq": [$.a.ref, $.b.id]}}, {"@project": {id: $.a.id, ref: $.b.ref}}]})",
    [](int64_t id) {
      return std::vector{Row(kA, id, id / 2), Row(kB, id, id)};
    }};

// Every pod and every selector also has the label `env`, which narrows nothing.
const Scenario kSelectorJoin = {
    R"({inputs: [a, b], key: id, ops: [{"@join": {"@selector": [$.b.labels, $.a.labels]}}, {"@project": {id: $.a.id, service: $.b.id}}]})",
    [](int64_t id) {
      const auto labelled = [&](TableId table, int64_t own) {
        return Upsert(table, Cat(R"({"id":)", own, R"(,"labels":{"env":"live","name":"n)", id / 10,
                                 R"("}})"));
      };
      return std::vector{labelled(kA, id), labelled(kB, id / 10)};
    }};

const Scenario kThreeWayJoin = {
    R"({inputs: [a, c, b], key: id, ops: [{"@join": {"@and": [{"@eq": [$.a.ref, $.b.id]}, {"@eq": [$.b.ref, $.c.id]}]}},
                                         {"@project": {id: $.a.id, ref: $.c.ref}}]})",
    [](int64_t id) {
      return std::vector{Row(kA, id, id / 2), Row(kB, id, id / 2), Row(kC, id, id)};
    }};

const Scenario kMaxDeleted = {
    R"({inputs: a, ops: [{"@group": {compute: {most: {"@max": $.ref}}}}]})",
    [](int64_t id) { return std::vector{Row(kA, id, id)}; }, true};

const Scenario kHotKey = {kEqualityJoin.view, [](int64_t id) {
                            return std::vector{Row(kA, id, 0), Row(kB, 0, 0)};
                          }};

const Scenario kTopDeleted = {"{sql: 'SELECT id FROM a ORDER BY ref DESC LIMIT 10'}",
                              kMaxDeleted.rows, true};

const Scenario kLag = {"{sql: 'SELECT id, lag(id) OVER (ORDER BY ref) FROM a'}", kMaxDeleted.rows};

void Sizes(benchmark::internal::Benchmark* benchmark) {
  // A fixed count, or each search for a good one would load the tables again.
  benchmark->RangeMultiplier(10)->Range(10'000, 1'000'000)->Iterations(50'000);
}

BENCHMARK_CAPTURE(Scaling, equality_join, kEqualityJoin)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, selector_join, kSelectorJoin)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, three_way_join, kThreeWayJoin)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, max_deleted, kMaxDeleted)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, hot_key, kHotKey)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, top_deleted, kTopDeleted)->Apply(Sizes);
BENCHMARK_CAPTURE(Scaling, lag, kLag)->Apply(Sizes);

}  // namespace
}  // namespace freshet::bench
