#include "pipeline/state/key_order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace freshet {
namespace {

struct Prefixed {
  uint64_t prefix;
  const dbsp::KeyedRow* row;
};

// By radix, over just the bits that differ: a comparison sort mispredicts at every turn.
void SortByPrefix(std::vector<Prefixed>& items) {
  constexpr int kDigitBits = 11;
  constexpr uint64_t kDigitMask = (1 << kDigitBits) - 1;
  constexpr size_t kFewItems = 256;
  if (items.size() <= kFewItems) return void(std::ranges::sort(items, {}, &Prefixed::prefix));
  uint64_t differing = 0;
  for (const Prefixed& item : items) differing |= item.prefix ^ items[0].prefix;
  std::vector<Prefixed> moved(items.size());
  while (differing != 0) {
    const int shift = std::countr_zero(differing);
    differing &= ~(kDigitMask << shift);
    std::array<uint32_t, kDigitMask + 1> next{};
    for (const Prefixed& item : items) ++next[item.prefix >> shift & kDigitMask];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
    for (const Prefixed& item : items) moved[next[item.prefix >> shift & kDigitMask]++] = item;
    items.swap(moved);
  }
}

}  // namespace

std::vector<const dbsp::KeyedRow*> InKeyOrder(const dbsp::KeyedRows& rows) {
  std::vector<Prefixed> items;
  items.reserve(rows.size());
  for (const dbsp::KeyedRow& row : rows) items.push_back({SortPrefix(row.key), &row});
  SortByPrefix(items);
  std::vector<const dbsp::KeyedRow*> sorted(items.size());
  std::ranges::transform(items, sorted.begin(), &Prefixed::row);
  for (size_t start = 0, end = 1; start < items.size(); start = end++) {
    while (end < items.size() && items[end].prefix == items[start].prefix) ++end;
    if (end - start > 1)
      std::ranges::sort(std::span(sorted).subspan(start, end - start), ValueLess(),
                        &dbsp::KeyedRow::key);
  }
  return sorted;
}

}  // namespace freshet
