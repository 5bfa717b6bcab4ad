// How much state something holds.
#pragma once

#include <cstddef>

namespace freshet::dbsp {

struct Footprint {
  size_t entries = 0;
  size_t bytes = 0;

  void operator+=(const Footprint& more) {
    entries += more.entries;
    bytes += more.bytes;
  }
};

// Of one hash table for each shard.
Footprint FootprintOf(const auto& tables) {
  Footprint total;
  for (const auto& table : tables) total += {table.size(), table.bytes()};
  return total;
}

}  // namespace freshet::dbsp
