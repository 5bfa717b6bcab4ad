// What the benchmarks share: an engine over three tables, and changes for it.
#pragma once

#include <memory>
#include <string>

#include "pipeline/engine.h"

namespace freshet::bench {

enum TableId : uint8_t { kA, kB, kC };

// One view over the tables a, b and c, each keyed by id. All three functions throw on failure.
std::unique_ptr<Engine> EngineWith(const std::string& view);
Change Upsert(TableId table, const std::string& doc);
// Gives the number of deltas.
size_t Apply(Engine& engine, std::vector<Change> changes);

inline Change AsDelete(Change change) {
  change.op = Change::kDelete;
  return change;
}

}  // namespace freshet::bench
