// Sorts many values without moving them, by value and then by spelling.
//
// A comparison sort would follow two pointers and mispredict at every turn. This one sorts 64-bit
// prefixes by radix, and breaks ties among like objects or lists in the same way, field by field.
#pragma once

#include <span>
#include <vector>

#include "dbsp/value/value.h"

namespace freshet {

struct SortEntry {
  const Value* value;
  size_t position;
  uint64_t prefix = 0;
};

void Sort(std::span<SortEntry> entries);

// An entry for each row, in the order of one of their members.
template <class Row>
std::vector<SortEntry> Sorted(const std::vector<Row>& rows, Value Row::*member) {
  std::vector<SortEntry> entries;
  entries.reserve(rows.size());
  for (const Row& row : rows) entries.push_back({&(row.*member), entries.size()});
  Sort(entries);
  return entries;
}

}  // namespace freshet
