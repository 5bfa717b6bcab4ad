// For the arrays of hash tables. A large one gets pages of its own, which cost nothing until they
// are written to and go back to the system as soon as the table outgrows them.
#pragma once

#include <cstddef>

namespace freshet::dbsp {

inline constexpr size_t kLargeArray = size_t{512} << 10;

void* AllocateArray(size_t bytes);
void FreeArray(void* array, size_t bytes);

template <class T>
struct PageAllocator {
  using value_type = T;

  T* allocate(size_t count) { return static_cast<T*>(AllocateArray(count * sizeof(T))); }
  void deallocate(T* array, size_t count) { FreeArray(array, count * sizeof(T)); }
  bool operator==(const PageAllocator&) const = default;
};

}  // namespace freshet::dbsp
