// For the arrays of hash tables. A large one gets pages of its own, which cost nothing until they
// are written to and go back to the system as soon as the table outgrows them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace freshet::dbsp {

inline constexpr size_t kLargeArray = size_t{512} << 10;

enum class Filling : uint8_t { kAtOnce, kGradual };

void* AllocateArray(size_t bytes, Filling filling);
void FreeArray(void* array, size_t bytes);
// Maps many pages in one call, which costs far less than a fault for each.
void Prefault(void* start, size_t bytes);

template <class T, Filling kFilling>
struct PageAllocator {
  using value_type = T;
  template <class U>
  struct rebind {
    using other = PageAllocator<U, kFilling>;
  };

  T* allocate(size_t count) { return static_cast<T*>(AllocateArray(count * sizeof(T), kFilling)); }
  void deallocate(T* array, size_t count) { FreeArray(array, count * sizeof(T)); }
  bool operator==(const PageAllocator&) const = default;
};

// Spare pages are free, so a large array grows in long strides and is seldom copied.
template <class T>
void PrepareToAppend(std::vector<T, PageAllocator<T, Filling::kGradual>>& array) {
  constexpr size_t kStride = 4096;  // Items; so a stride starts on a page.
  const size_t size = array.size();
  if (size % kStride != 0 || size * sizeof(T) < kLargeArray) return;
  if (size + kStride > array.capacity()) array.reserve(size * 8);
  Prefault(array.data() + size, kStride * sizeof(T));
}

}  // namespace freshet::dbsp
