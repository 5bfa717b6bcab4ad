#include "dbsp/value/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "dbsp/value/compare.h"
#include "dbsp/value/shape.h"

namespace freshet {
namespace {

using Entries = std::span<SortEntry>;

constexpr size_t kFewEntries = 4;

void SortByComparing(Entries entries) {
  std::ranges::sort(entries, SpelledLess(),
                    [](const SortEntry& entry) -> const Value& { return *entry.value; });
}

// Over just the bits that differ.
void SortByPrefix(Entries entries) {
  constexpr int kDigitBits = 10;
  constexpr uint64_t kDigitMask = (1 << kDigitBits) - 1;
  uint64_t differing = 0;
  for (const SortEntry& entry : entries) differing |= entry.prefix ^ entries[0].prefix;
  if (differing == 0) return;
  if (entries.size() <= 128) return void(std::ranges::sort(entries, {}, &SortEntry::prefix));
  std::vector<SortEntry> spare(entries.size());
  Entries from = entries;
  Entries to = spare;
  while (differing != 0) {
    const int shift = std::countr_zero(differing);
    differing &= ~(kDigitMask << shift);
    std::array<uint32_t, kDigitMask + 1> next{};
    for (const SortEntry& entry : from) ++next[entry.prefix >> shift & kDigitMask];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), uint32_t{0});
    for (const SortEntry& entry : from) to[next[entry.prefix >> shift & kDigitMask]++] = entry;
    std::swap(from, to);
  }
  if (from.data() != entries.data()) std::ranges::copy(from, entries.begin());
}

// Sorts by a part of each value. Then calls untie(entries) for each run with equal parts.
void SortByPart(Entries entries, auto part_of, auto untie) {
  // Integers among themselves are their own prefixes, and differ in fewer bits.
  bool integers = true;
  for (size_t i = 0; i < entries.size() && integers; ++i) {
    const Value& part = part_of(*entries[i].value);
    integers = part.is_int();
    entries[i].prefix = static_cast<uint64_t>(part.as_int()) ^ uint64_t { 1 } << 63;
  }
  if (!integers) {
    for (SortEntry& entry : entries) entry.prefix = SortPrefix(part_of(*entry.value));
  }
  SortByPrefix(entries);
  for (size_t start = 0, end = 1; start < entries.size(); start = end++) {
    while (end < entries.size() && entries[end].prefix == entries[start].prefix) ++end;
    if (end - start == 1) continue;
    const Entries tied = entries.subspan(start, end - start);
    const auto is_equal = [&](const SortEntry& entry) {
      return Equal(part_of(*entry.value), part_of(*tied[0].value));
    };
    integers || std::ranges::all_of(tied, is_equal) ? untie(tied) : SortByComparing(tied);
  }
}

// For lists of one length, or objects with the same names, that are equal before this field.
void SortFromField(Entries entries, size_t field) {
  constexpr size_t kMostFields = 32;  // Each is a level of recursion.
  const Value& first = *entries[0].value;
  if (entries.size() <= kFewEntries || field == std::min(first.items().size(), kMostFields))
    return SortByComparing(entries);
  const size_t slot = first.is_list() ? field : first.shape().slots_by_name()[field];
  SortByPart(
      entries, [slot](const Value& value) -> const Value& { return value[slot]; },
      [field](Entries tied) { SortFromField(tied, field + 1); });
}

bool AreLikeContainers(Entries entries) {
  const Value& first = *entries[0].value;
  if (!first.has_items()) return false;
  return std::ranges::all_of(entries, [&](const SortEntry& entry) {
    const Value& value = *entry.value;
    return value.SameTypeAndSize(first) && (value.is_list() || &value.shape() == &first.shape() ||
                                            value.shape().HasNames(first.shape().names()));
  });
}

}  // namespace

void Sort(std::span<SortEntry> entries) {
  if (entries.size() <= kFewEntries) return SortByComparing(entries);
  if (AreLikeContainers(entries)) return SortFromField(entries, 0);
  SortByPart(entries, std::identity(), SortByComparing);
}

}  // namespace freshet
