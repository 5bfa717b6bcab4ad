#include "bench/workload.h"

#include <stdexcept>

#include "expr/json/reader.h"

namespace freshet::bench {
namespace {

template <class T>
T OrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(MessageOf(result.status()));
  return *std::move(result);
}

}  // namespace

std::unique_ptr<Engine> EngineWith(const std::string& view) {
  const std::string spec =
      Cat("tables: {a: {key: id}, b: {key: id}, c: {key: id}}\nviews: {v: ", view, "}");
  return OrThrow(Engine::Create(OrThrow(Spec::Parse(spec)), {.readable = false}));
}

Change Upsert(TableId table, const std::string& doc) {
  return {.table = table, .doc = OrThrow(ParseJson(doc))};
}

size_t Apply(Engine& engine, std::vector<Change> changes) {
  const StepResult result = OrThrow(engine.Apply(std::move(changes)));
  if (!result.errors.empty()) throw std::runtime_error(result.errors[0].ToString());
  size_t deltas = 0;
  for (const ViewChange& view : result.views)
    deltas += view.deltas.deletes.size() + view.deltas.upserts.size();
  return deltas;
}

}  // namespace freshet::bench
